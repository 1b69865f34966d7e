package inventory

import "github.com/seatrial/seatrial/steps"

var inventorySentences = []steps.Sentence{
	{Text: `I forget "{hosts}"`, With: map[string]string{"inventory.forget": "true"}},
	{Text: `I give "{hosts}" the role "{inventory.add_roles}"`},
}
