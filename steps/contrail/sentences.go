package contrail

import "github.com/seatrial/seatrial/steps"

var contrailSentences = []steps.Sentence{
	{Text: `contrail is healthy`, AsVerified: true, With: map[string]string{"hosts": "all"}},
	{Text: `contrail is healthy on "{hosts}"`},
	{Text: `contrail is healthy in the pods with "{contrail.pods.selector}" in namespace "{contrail.pods.namespace}"`},
}
