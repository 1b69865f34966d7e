package lease

import (
	"cmp"
	"context"
	"fmt"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/seatrial/seatrial/internal/wait"
)

const (
	nameAnnotation  = "seatrial/machine"
	tokenAnnotation = "seatrial/token"
	labAnnotation   = "seatrial/lab"
	boardAnnotation = "seatrial/queue"
)

type objects struct {
	client    *rest.RESTClient
	namespace string
}

// Kubernetes returns a [Store] of Lease objects. An empty context is the kubeconfig's current one.
func Kubernetes(kubeconfig, context, namespace string) (Store, error) {
	loader := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(
		&clientcmd.ClientConfigLoadingRules{ExplicitPath: kubeconfig}, &clientcmd.ConfigOverrides{CurrentContext: context})
	// The loader's own ClientConfig would turn from an empty file to the cluster that we run in.
	raw, err := loader.RawConfig()
	if err != nil {
		return nil, err
	}
	config, err := clientcmd.NewNonInteractiveClientConfig(raw, context, &clientcmd.ConfigOverrides{}, nil).ClientConfig()
	if err != nil {
		return nil, fmt.Errorf("%s: %w", kubeconfig, err)
	}
	scheme := runtime.NewScheme()
	if err := coordinationv1.AddToScheme(scheme); err != nil {
		return nil, err
	}
	config.APIPath, config.GroupVersion = "/apis", &coordinationv1.SchemeGroupVersion
	config.NegotiatedSerializer = serializer.NewCodecFactory(scheme).WithoutConversion()
	config.UserAgent, config.QPS, config.WarningHandler = "seatrial", -1, rest.NoWarnings{}
	client, err := rest.RESTClientFor(config)
	return objects{client, cmp.Or(namespace, "default")}, err
}

func (o objects) request(verb string) *rest.Request {
	return o.client.Verb(verb).Namespace(o.namespace).Resource("leases")
}

// read returns an object with no resource version where there is none.
func (o objects) read(ctx context.Context, name string) (*coordinationv1.Lease, error) {
	object := &coordinationv1.Lease{}
	err := o.request("GET").Name(key(name)).Do(ctx).Into(object)
	if apierrors.IsNotFound(err) {
		return &coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{Name: key(name)}}, nil
	}
	return object, err
}

func (o objects) Get(ctx context.Context, name string) (Record, error) {
	object, err := o.read(ctx, name)
	return recordOf(object), err
}

// Update relies on the API server, which refuses a write over a version that we have not seen.
func (o objects) Update(ctx context.Context, name string, change func(Record) (Record, error)) error {
	return wait.Until(ctx, 100*time.Millisecond, func() error {
		object, err := o.read(ctx, name)
		if err != nil {
			return wait.Final(err)
		}
		record, err := change(recordOf(object))
		if err != nil {
			return wait.Final(err)
		}
		write := o.request("POST")
		if object.ResourceVersion != "" {
			write = o.request("PUT").Name(object.Name)
		}
		err = write.Body(record.fill(object)).Do(ctx).Error()
		if err != nil && !apierrors.IsConflict(err) && !apierrors.IsAlreadyExists(err) {
			return wait.Final(err)
		}
		return err
	})
}

func recordOf(object *coordinationv1.Lease) Record {
	notes, spec := object.Annotations, object.Spec
	return Record{
		Name: notes[nameAnnotation], Token: notes[tokenAnnotation], Lab: notes[labAnnotation], Holder: valueOf(spec.HolderIdentity),
		Acquired: valueOf(spec.AcquireTime).Time, Renewed: valueOf(spec.RenewTime).Time, Seconds: valueOf(spec.LeaseDurationSeconds),
		Board: notes[boardAnnotation],
	}
}

func valueOf[T any](pointer *T) T { return *cmp.Or(pointer, new(T)) }

func (r Record) fill(object *coordinationv1.Lease) *coordinationv1.Lease {
	for note, value := range map[string]string{nameAnnotation: r.Name, tokenAnnotation: r.Token, labAnnotation: r.Lab} {
		metav1.SetMetaDataAnnotation(&object.ObjectMeta, note, value)
	}
	if r.Board != "" {
		metav1.SetMetaDataAnnotation(&object.ObjectMeta, boardAnnotation, r.Board)
	}
	metav1.SetMetaDataLabel(&object.ObjectMeta, "app.kubernetes.io/managed-by", "seatrial")
	if object.Spec = (coordinationv1.LeaseSpec{}); r.Holder != "" {
		object.Spec = coordinationv1.LeaseSpec{
			HolderIdentity: &r.Holder, LeaseDurationSeconds: &r.Seconds,
			AcquireTime: &metav1.MicroTime{Time: r.Acquired}, RenewTime: &metav1.MicroTime{Time: r.Renewed},
		}
	}
	return object
}
