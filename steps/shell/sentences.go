package shell

import "github.com/seatrial/seatrial/steps"

var cmdSentences = []steps.Sentence{
	{Text: `I run "{cmd}" on "{hosts}"`},
	{Text: `I run "{cmd}" on "{hosts}" as root`, With: map[string]string{"sudo": "true"}},
	{Text: `I run "{cmd}" on "{hosts}", expecting exit code {expect.exit}`},
	{Text: `I run "{cmd}" on "{hosts}", keeping the output as "{capture}"`},
	{Text: `I run this on "{hosts}"`, DocString: "cmd"},
}
