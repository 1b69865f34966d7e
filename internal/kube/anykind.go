package kube

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/pager"

	"github.com/seatrial/seatrial/internal/suggest"
	"github.com/seatrial/seatrial/internal/wait"
)

// Kind is a kind of object that a cluster serves.
type Kind struct {
	Name       string
	Resource   schema.GroupVersionResource
	Namespaced bool
}

// UnknownKindError says that the cluster works and lacks a kind, whose definition may be yet to come.
type UnknownKindError struct{ error }

// FindKind takes a kind, its plural or a short name, in any case, and after a dot maybe its group.
// apiVersion, if it is not empty, is the only place to look.
func (c *Client) FindKind(ctx context.Context, name, apiVersion string) (Kind, error) {
	word, group, hasGroup := strings.Cut(name, ".")
	search := kindSearch{client: c, word: word}

	// The core group wins, as for kubectl, and one request settles most searches.
	if apiVersion != "" || !hasGroup {
		search.lookIn(ctx, cmp.Or(apiVersion, "v1"))
	}

	if apiVersion == "" && len(search.found) == 0 && len(search.troubles) == 0 {
		var groups metav1.APIGroupList

		if _, err := send(ctx, c.get("/apis"), &groups); err != nil {
			return Kind{}, fmt.Errorf("asking for the API groups: %s", reasonOf(err))
		}

		var looking sync.WaitGroup

		for _, next := range groups.Groups {
			if !hasGroup || strings.EqualFold(next.Name, group) {
				looking.Go(func() { search.lookInGroup(ctx, next) })
			}
		}

		looking.Wait()
	}

	return search.result(name)
}

type kindSearch struct {
	client *Client
	word   string

	mu    sync.Mutex
	found []Kind
	// known holds the other kinds, for a hint. troubles holds the versions that did not answer.
	known, troubles []string
}

func (s *kindSearch) lookInGroup(ctx context.Context, group metav1.APIGroup) {
	if s.lookIn(ctx, group.PreferredVersion.GroupVersion) {
		return
	}

	for _, version := range group.Versions {
		if version != group.PreferredVersion && s.lookIn(ctx, version.GroupVersion) {
			return
		}
	}
}

func (s *kindSearch) lookIn(ctx context.Context, apiVersion string) bool {
	var list metav1.APIResourceList
	var status int

	version, err := schema.ParseGroupVersion(apiVersion)
	if err == nil {
		var result rest.Result

		result, err = send(ctx, s.client.get(apiPath(version)), &list)
		result.StatusCode(&status)
	}

	s.mu.Lock()
	defer s.mu.Unlock()

	if err != nil && status != http.StatusNotFound {
		s.troubles = append(s.troubles, fmt.Sprintf("asking what %s serves: %s", apiVersion, reasonOf(err)))
	}

	isWord := func(name string) bool { return strings.EqualFold(name, s.word) }

	for _, resource := range list.APIResources {
		if strings.Contains(resource.Name, "/") || !slices.Contains(resource.Verbs, "list") {
			continue
		}

		if isWord(resource.Kind) || isWord(resource.Name) || slices.ContainsFunc(resource.ShortNames, isWord) {
			s.found = append(s.found, Kind{Name: resource.Kind, Resource: version.WithResource(resource.Name), Namespaced: resource.Namespaced})

			return true
		}

		s.known = append(s.known, resource.Kind)
	}

	return false
}

func (s *kindSearch) result(name string) (Kind, error) {
	// Old clusters serve some kinds in this group too.
	if len(s.found) > 1 {
		s.found = slices.DeleteFunc(s.found, func(kind Kind) bool { return kind.Resource.Group == "extensions" })
	}

	var full []string
	for _, kind := range s.found {
		full = append(full, kind.Name+"."+kind.Resource.Group)
	}

	slices.Sort(full)
	slices.Sort(s.known)

	switch {
	case len(s.found) == 1:
		return s.found[0], nil
	case len(s.found) > 1:
		return Kind{}, wait.Final(fmt.Errorf("the cluster has several kinds %s; write %s", name, strings.Join(full, " or ")))
	case len(s.troubles) > 0:
		return Kind{}, fmt.Errorf("found no kind %s; %s", name, slices.Min(s.troubles))
	default:
		return Kind{}, UnknownKindError{fmt.Errorf("the cluster has no kind %s%s", name, suggest.Hint(s.word, s.known))}
	}
}

// ListKind returns the current objects of a kind. An empty namespace is all of them.
func (c *Client) ListKind(ctx context.Context, kind Kind, namespace string, options metav1.ListOptions) ([]Object, error) {
	authenticated, err := rest.HTTPWrappersForConfig(c.config, c.transport)
	if err != nil {
		return nil, err
	}

	client, err := dynamic.NewForConfigAndClient(c.config, &http.Client{Transport: oneTry{authenticated}, Timeout: requestTimeout})
	if err != nil {
		return nil, err
	}

	pages := pager.New(func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
		return client.Resource(kind.Resource).Namespace(namespace).List(ctx, options)
	})

	var objects []Object

	err = pages.EachListItem(ctx, options, func(item runtime.Object) error {
		if object, fits := item.(*unstructured.Unstructured); fits {
			object.SetManagedFields(nil)
			objects = append(objects, Object{Unstructured: *object})
		}

		return nil
	})
	if err != nil {
		return nil, fmt.Errorf("listing %s: %s", kind.Resource.Resource, reasonOf(err))
	}

	return objects, nil
}

// Label names the object with its kind and namespace.
func (o *Object) Label() string { return o.label() }

// Lingering says what keeps an object that is being deleted.
func (o *Object) Lingering() string { return lingering(&o.Unstructured) }
