package fault

import "github.com/seatrial/seatrial/steps"

var sentences = []steps.Sentence{
	{Text: `I partition "{hosts}" from "{fault.partition}"`},
	{Text: `I partition "{hosts}" from "{fault.partition}" on "{fault.network}"`},
	{Text: `"{hosts}" loses {fault.loss}% of its packets`},
	{Text: `"{hosts}" loses {fault.loss}% of its packets on "{fault.network}"`},
	{Text: `"{hosts}" loses packets above {fault.mtu} bytes`},
	{Text: `"{hosts}" loses packets above {fault.mtu} bytes on "{fault.network}"`},
	{Text: `I delay the packets of "{hosts}" by "{fault.delay}"`},
	{Text: `I delay the packets of "{hosts}" by "{fault.delay}" on "{fault.network}"`},
	{Text: `I kill "{fault.kill}" on "{hosts}"`},
	{Text: `I pause "{fault.pause}" on "{hosts}"`},
	{Text: `"{hosts}" dies unannounced`, With: map[string]string{"fault.do": doDie}},
	{Text: `I heal the faults`, With: map[string]string{"fault.do": doHeal}},
	{Text: `I heal the faults of "{hosts}"`, With: map[string]string{"fault.do": doHeal}},
}
