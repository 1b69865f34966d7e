package endpoint

import "github.com/seatrial/seatrial/steps"

var httpSentences = []steps.Sentence{
	{Text: `the URL "{http.url}" answers from "{hosts}"`},
	{Text: `the URL "{http.url}" answers with status {http.status} from "{hosts}"`},
}

var portSentences = []steps.Sentence{
	{Text: `the port "{port.address}" is open from "{hosts}"`},
	{Text: `the port "{port.address}" is closed from "{hosts}"`, With: map[string]string{"port.state": "closed"}},
}
