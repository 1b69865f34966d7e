package kubestep

import (
	"path"

	"github.com/seatrial/seatrial/internal/kube"
	"github.com/seatrial/seatrial/scenarios"
	"github.com/seatrial/seatrial/steps"
)

// PodSet selects pods, and says how many there must be and where.
type PodSet struct {
	Namespace   string             `yaml:"namespace" doc:"The pods' namespace. Default: all."`
	Selector    string             `yaml:"selector" doc:"A label selector, such as app=web,tier!=cache."`
	Name        string             `yaml:"name" doc:"A glob that the pods' names match."`
	Min         int                `yaml:"min" min:"1" doc:"The fewest pods that will do (1)."`
	Count       int                `yaml:"count" min:"1" doc:"The exact number of pods."`
	OneOn       scenarios.Selector `yaml:"one_on" doc:"Hosts that must each have one of the pods."`
	MaxRestarts *int               `yaml:"max_restarts" min:"0" doc:"The most restarts that a pod's containers may have had in all. One more ends the check at once."`
}

// ReviewAt checks the set, which stands under key in its step.
func (s *PodSet) ReviewAt(r steps.Review, key string) {
	r.NeedCluster()
	ReviewNamespace(r, key+".namespace", s.Namespace)
	ReviewSelector(r, key+".selector", s.Selector)
	if _, err := path.Match(s.Name, ""); err != nil {
		r.Errorf(key+".name", "%q is not a valid glob", s.Name)
	}
	if s.Count > 0 && s.Min > s.Count {
		r.Errorf(key+".min", "min is %d, but count allows only %d", s.Min, s.Count)
	}
	r.Select(key+".one_on", s.OneOn)
}

// Goal returns the state to wait for.
func (s *PodSet) Goal(env *steps.Env) (kube.Pods, error) {
	if _, err := ParseSelector(s.Selector); err != nil {
		return kube.Pods{}, err
	}
	hosts, err := HostNames(env, s.OneOn)
	return kube.Pods{
		Namespace: s.Namespace, Selector: s.Selector, Name: s.Name,
		Min: s.Min, Count: s.Count, OneOn: hosts, MaxRestarts: s.MaxRestarts,
	}, err
}

// Describe names the set in a few words.
func (s *PodSet) Describe() string { return "pods" + Scope(s.Name, s.Selector, s.Namespace) }
