package kube

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/rest"
)

// resource is a kind of object. Kubernetes 1.9 has all of these but cronJobs, which came to v1 in 1.21.
type resource struct{ api, plural string }

var (
	pods         = resource{"/api/v1", "pods"}
	nodes        = resource{"/api/v1", "nodes"}
	events       = resource{"/api/v1", "events"}
	deployments  = resource{"/apis/apps/v1", "deployments"}
	daemonSets   = resource{"/apis/apps/v1", "daemonsets"}
	statefulSets = resource{"/apis/apps/v1", "statefulsets"}
	replicaSets  = resource{"/apis/apps/v1", "replicasets"}
	revisions    = resource{"/apis/apps/v1", "controllerrevisions"}
	jobs         = resource{"/apis/batch/v1", "jobs"}
	cronJobs     = resource{"/apis/batch/v1", "cronjobs"}

	replicationControllers = resource{"/api/v1", "replicationcontrollers"}
)

// query picks objects. An empty namespace is all of them.
type query struct {
	resource
	namespace, labels, fields string
}

type key struct{ namespace, name string }

func keyOf(object metav1.Object) key { return key{object.GetNamespace(), object.GetName()} }

func (k key) String() string {
	if k.namespace == "" {
		return k.name
	}
	return k.namespace + "/" + k.name
}

func (c *Client) request(q query) *rest.Request {
	request := c.get(q.api).NamespaceIfScoped(q.namespace, q.namespace != "").Resource(q.plural)
	if q.labels != "" {
		request.Param("labelSelector", q.labels)
	}
	if q.fields != "" {
		request.Param("fieldSelector", q.fields)
	}
	return request
}

// notServed says that a cluster lacks a resource, or keeps it from this user.
type notServed struct{ error }

// list names no resourceVersion, so the answer is current even from a server whose cache is not.
func (c *Client) list(ctx context.Context, q query) (objects map[key]metav1.Object, version string, err error) {
	objects = map[key]metav1.Object{}
	for next := ""; ; {
		page, err := c.page(ctx, q, next, objects)
		if apierrors.IsForbidden(err) || apierrors.IsNotFound(err) {
			return nil, "", notServed{fmt.Errorf("listing %s: %s", q.plural, reasonOf(err))}
		}
		if err != nil {
			return nil, "", fmt.Errorf("listing %s: %s", q.plural, reasonOf(err))
		}
		if next = page.GetContinue(); next == "" {
			return objects, page.GetResourceVersion(), nil
		}
	}
}

func (c *Client) page(ctx context.Context, q query, next string, into map[key]metav1.Object) (metav1.ListInterface, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	request := c.request(q).Param("limit", "1000")
	if next != "" {
		request.Param("continue", next)
	}
	result := request.Do(ctx)
	if err := result.Error(); err != nil { // unlike Get, this has the server's own words
		return nil, err
	}
	list, err := result.Get()
	if err != nil {
		return nil, err
	}
	err = meta.EachListItem(list, func(item runtime.Object) error {
		object, err := slim(item)
		if err == nil {
			into[keyOf(object)] = object
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	return meta.ListAccessor(list)
}

// slim drops the largest part of an object, which no check reads.
func slim(item runtime.Object) (metav1.Object, error) {
	object, err := meta.Accessor(item)
	if err == nil {
		object.SetManagedFields(nil)
	}
	return object, err
}

// A watch can fall silent without ending, as on a server that has lost etcd. This bounds the loss.
const longestWatch = time.Minute

var errWatchEnded = errors.New("the watch ended")

// change is one event of a watch, or with err its end.
type change struct {
	query   query
	object  metav1.Object
	deleted bool
	err     error
}

// watch sends what changes after version, until it returns why it ended.
func (c *Client) watch(ctx context.Context, q query, version string, send func(change)) error {
	ctx, cancel := context.WithTimeout(ctx, longestWatch)
	defer cancel()
	watcher, err := c.request(q).Param("watch", "true").Param("resourceVersion", version).Watch(ctx)
	if err != nil {
		return fmt.Errorf("watching %s: %s", q.plural, reasonOf(err))
	}
	defer watcher.Stop()
	for event := range watcher.ResultChan() {
		if event.Type == watch.Error {
			break
		}
		object, err := slim(event.Object)
		if err != nil {
			return err
		}
		if event.Type != watch.Bookmark {
			send(change{query: q, object: object, deleted: event.Type == watch.Deleted})
		}
	}
	return errWatchEnded
}

// reasonOf keeps only the words: that one gateway is unreachable, or past hope, must not end the check.
func reasonOf(err error) string { return withoutURL(err).Error() }

func withoutURL(err error) error {
	if failure, ok := errors.AsType[*url.Error](err); ok {
		return failure.Err
	}
	return err
}
