package simulation

import (
	"errors"
	"fmt"
	"net/http"

	corev1 "k8s.io/api/core/v1"
)

var _ = addInvariant("No claim and no generated value is lost or changed", invariant{
	onWrite: func(_ *world, request write) error {
		if request.Method == http.MethodDelete && (request.resource == "secrets" || request.resource == "persistentvolumeclaims") {
			return errors.New("it holds data")
		}
		return nil
	},
	atRest: func(w *world) error {
		secrets, claims := &corev1.SecretList{}, &corev1.PersistentVolumeClaimList{}
		if err := errors.Join(w.admin.List(ctx, secrets), w.admin.List(ctx, claims)); err != nil {
			return err
		}
		now := map[string]string{}
		for _, secret := range secrets.Items {
			now["the password of "+secret.Name] = string(secret.Data["password"])
		}
		for _, claim := range claims.Items {
			now["the claim "+claim.Name] = string(claim.UID)
		}
		for name, first := range w.data {
			if now[name] != first {
				return fmt.Errorf("%s is lost", name)
			}
		}
		w.data = now
		return nil
	},
})
