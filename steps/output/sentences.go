package output

import "github.com/seatrial/seatrial/steps"

var outputSentences = []steps.Sentence{
	{Text: `the output contains "{output.contains}"`},
	{Text: `the output does not contain "{output.lacks}"`},
	{Text: `the output matches "{output.matches}"`},
}
