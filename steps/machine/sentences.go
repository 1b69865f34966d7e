package machine

import "github.com/seatrial/seatrial/steps"

var rebootSentences = []steps.Sentence{
	{Text: `I reboot "{hosts}"`},
}

var powerSentences = []steps.Sentence{
	{Text: `I power off "{hosts}"`, With: map[string]string{"power.state": "off"}},
	{Text: `I power on "{hosts}"`, With: map[string]string{"power.state": "on"}},
	{Text: `I power cycle "{hosts}"`, With: map[string]string{"power.state": "cycle"}},
	{Text: `I boot "{hosts}" once from disk`, With: map[string]string{"power.state": "cycle", "power.boot": "disk"}},
	{Text: `I boot "{hosts}" once from PXE`, With: map[string]string{"power.state": "cycle", "power.boot": "pxe"}},
}

var linkSentences = []steps.Sentence{
	{Text: `I cut the link of "{hosts}" to "{link.network}"`, With: map[string]string{"link.state": "down"}},
	{Text: `I restore the link of "{hosts}" to "{link.network}"`, With: map[string]string{"link.state": "up"}},
}

var checkpointSentences = []steps.Sentence{
	{Text: `I take the checkpoint "{checkpoint.name}"`},
}
