package files

import "github.com/seatrial/seatrial/steps"

var uploadSentences = []steps.Sentence{
	{Text: `I upload "{upload.local_path}" to "{upload.remote_path}" on "{hosts}"`},
	{Text: `I write this to "{upload.remote_path}" on "{hosts}"`, DocString: "upload.content"},
}

var downloadSentences = []steps.Sentence{
	{Text: `I download "{download.remote_path}" from "{hosts}" to "{download.local_path}"`},
}
