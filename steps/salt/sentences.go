package salt

import "github.com/seatrial/seatrial/steps"

var saltSentences = []steps.Sentence{
	{Text: `I apply the Salt state "{salt.state}" to "{salt.target}"`},
	{Text: `I call the Salt function "{salt.function}" on "{salt.target}"`},
}

var discoverSentences = []steps.Sentence{
	{Text: `I discover the Salt minions`},
}
