## Append samples of your project ##
resources:
- apps_v1_application.yaml
# +kubebuilder:scaffold:manifestskustomizesamples
