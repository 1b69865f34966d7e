package kube

import "github.com/seatrial/seatrial/steps"

var podsSentences = []steps.Sentence{
	{Text: `the pods are ready`},
	{Text: `the pods in namespace "{pods.namespace}" are ready`},
	{Text: `the pods with "{pods.selector}" in namespace "{pods.namespace}" are ready`},
	{Text: `{pods.count} pods with "{pods.selector}" in namespace "{pods.namespace}" are ready`},
}

var workloadsSentences = []steps.Sentence{
	{Text: `the workloads in namespace "{workloads.namespace}" are rolled out`},
	{Text: `"{workloads.names}" in namespace "{workloads.namespace}" is rolled out`},
}

var nodesSentences = []steps.Sentence{
	{Text: `the nodes are ready`},
	{Text: `{nodes.count} nodes are ready`},
}

var objectsSentences = []steps.Sentence{
	{Text: `a "{objects.kind}" named "{objects.name}" exists in namespace "{objects.namespace}"`},
	{Text: `the "{objects.kind}" named "{objects.name}" has the condition "{objects.condition}"`},
	{Text: `every "{objects.kind}" in namespace "{objects.namespace}" has the condition "{objects.condition}"`},
	{Text: `every "{objects.kind}" in namespace "{objects.namespace}" meets "{objects.expect}"`},
	{Text: `every "{objects.kind}" meets "{objects.expect}"`},
	{Text: `there is no "{objects.kind}" in namespace "{objects.namespace}"`, With: map[string]string{"objects.absent": "true"}},
}

var nodeSentences = []steps.Sentence{
	{Text: `I cordon "{hosts}"`, With: map[string]string{"node.action": "cordon"}},
	{Text: `I drain "{hosts}"`, With: map[string]string{"node.action": "drain"}},
	{Text: `I uncordon "{hosts}"`, With: map[string]string{"node.action": "uncordon"}},
	{Text: `I delete the node of "{hosts}"`, With: map[string]string{"node.action": "delete"}},
}

var applySentences = []steps.Sentence{
	{Text: `I apply "{apply.files}"`},
	{Text: `I apply this`, DocString: "apply.inline", YAML: true},
	{Text: `I remove the objects of "{apply.files}"`, With: map[string]string{"apply.state": "absent"}},
}

var namespacesSentences = []steps.Sentence{
	{Text: `I create the namespace "{namespaces.present}"`},
	{Text: `I delete the namespace "{namespaces.absent}"`},
}

var labelsSentences = []steps.Sentence{
	{Text: `I label "{hosts}"`},
	{Text: `I remove the label "{labels.absent}" from "{hosts}"`},
}
