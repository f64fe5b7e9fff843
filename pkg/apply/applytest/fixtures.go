package applytest

import (
	"context"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/applytest/golden"
)

// Fixtures are the objects that a sample needs, such as a Secret or another parent that its spec names.
type Fixtures struct{ all []fixture }

type fixture struct {
	object   *unstructured.Unstructured
	isParent bool
}

// CreateFixtures creates objects that the fault checks leave alone, until [Cluster.CleanUp]. One of the parent's kind is reconciled
// until it is quiet. Any other gets the status that its file has. Call it before the first parent is reconciled.
func (c *Cluster) CreateFixtures(ctx context.Context, fixtures *Fixtures) error {
	if fixtures == nil {
		return nil
	}
	for _, fixture := range fixtures.all {
		if err := c.createFixture(ctx, fixture); err != nil {
			return fmt.Errorf("cannot create the fixture %s: %w", golden.Name(fixture.object.Object), err)
		}
	}
	c.fixtures = append(c.fixtures, c.recorder.takeCreatedObjects()...)
	c.fixtureParents = append(c.fixtureParents, c.parents...)
	c.parents = nil
	return nil
}

func (c *Cluster) createFixture(ctx context.Context, fixture fixture) error {
	obj := fixture.object.DeepCopy()
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: obj.GetNamespace()}}
	if err := client.IgnoreAlreadyExists(c.admin.Create(ctx, namespace)); err != nil {
		return err
	}
	err := c.admin.Create(ctx, obj)
	if obj.GetKind() == "Namespace" { // It is never deleted, so an earlier test may have left it.
		return client.IgnoreAlreadyExists(err)
	}
	if err != nil {
		return err
	}
	if fixture.isParent {
		return c.ReconcileUntilQuiet(ctx, obj)
	}
	c.fixtures = append(c.fixtures, obj)
	if status := fixture.object.DeepCopy().Object["status"]; status != nil {
		obj.Object["status"] = status
		return c.admin.Status().Update(ctx, obj)
	}
	return nil
}

// CleanUp deletes each parent that was reconciled, lets the reconciler finish with it, and then deletes what it left, and the fixtures.
func (c *Cluster) CleanUp(ctx context.Context) error {
	err := c.deleteParents(ctx)
	c.recorder.addCreatedObjects(c.fixtures)
	c.parents, c.fixtureParents, c.fixtures = c.fixtureParents, nil, nil
	return errors.Join(err, c.deleteParents(ctx))
}
