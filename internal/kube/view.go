package kube

import (
	"errors"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// view is the cluster as a goal sees it. Objects are fetched when first asked
// for, so a check needs rights only to what its verdict turns on.
type view struct {
	fetch   func(query) (map[key]metav1.Object, error)
	objects map[query]map[key]metav1.Object
	// err is set once a fetch has failed. Any verdict from this view is then void.
	err error
	lab []Machine
	now time.Time
	// firstSeen outlives the view. It times containers by our clock, where a host's may be wrong.
	firstSeen map[string]time.Time
	// endings outlives it too. It is nil for a single look.
	endings endings
	// unserved holds the queries that were refused, where the verdict can do without them.
	unserved map[query]bool
}

func (v *view) index(q query) map[key]metav1.Object {
	objects, fetched := v.objects[q]
	if fetched || v.err != nil {
		return objects
	}

	objects, v.err = v.fetch(q)
	if v.err != nil {
		return nil
	}

	if v.endings != nil {
		v.endings.complete(q, objects)
	}
	v.objects[q] = objects

	return objects
}

// indexIfServed is index for objects that only refine a verdict. If the cluster refuses them, there are none.
func (v *view) indexIfServed(q query) map[key]metav1.Object {
	if v.unserved[q] || v.err != nil {
		return nil
	}

	objects := v.index(q)

	if _, refused := errors.AsType[notServed](v.err); refused {
		if v.unserved == nil {
			v.unserved = map[query]bool{}
		}
		v.unserved[q] = true
		v.err = nil
	}

	return objects
}

// all returns the objects of a query, in no order.
func all[T metav1.Object](v *view, q query) []T {
	index := v.index(q)
	objects := make([]T, 0, len(index))
	for _, object := range index {
		if typed, ok := object.(T); ok {
			objects = append(objects, typed)
		}
	}
	return objects
}

func (v *view) apply(c change) {
	id := keyOf(c.object)

	before, isPod := v.objects[c.query][id].(*corev1.Pod)
	wasOver := isPod && isOver(before)

	switch {
	case !c.deleted:
		v.objects[c.query][id] = v.endings.note(c.query, c.object, !wasOver)
	case v.endings[c.query][id] == nil:
		delete(v.objects[c.query], id)
	}
}

func (v *view) size() int {
	size := 0
	for _, objects := range v.objects {
		size += len(objects)
	}
	return size
}
