package plan

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"reflect"

	"github.com/seatrial/seatrial/internal/decode"
	"github.com/seatrial/seatrial/internal/stepid"
)

// A larger file, such as an image, is known to a checkpoint by its size and time, and is not read.
const largestForCheckpoints = 256 << 20

// CheckpointKeys returns, by name, a hash of all that leads to each checkpoint in steps.
// One is left out where that cannot be known before the run. Kept labs hold these keys.
func (p *Plan) CheckpointKeys() map[string]string {
	keys := map[string]string{}
	sum := sha256.New()
	encoder := json.NewEncoder(sum)
	underlay := p.Underlay

	if err := encoder.Encode([]any{underlay.Networks, underlay.Hosts}); err != nil {
		return keys
	}

	seen := map[string]bool{}

	for _, path := range decode.Paths(reflect.ValueOf(underlay.Hosts)) {
		if !seen[path] {
			seen[path] = true
			hashFile(sum, path, largestForCheckpoints)
		}
	}

	for _, node := range p.Nodes {
		if node.Phase != stepid.Steps || node.unknownInputs {
			break
		}

		// The action adds what {env: …} and {file: …} stand for.
		if err := encoder.Encode([]any{node.ID, node.identity, node.Action, node.LeftOut}); err != nil {
			break
		}

		node.eachFile(func(path, link string) {
			fmt.Fprintf(sum, "%q -> %q\n", path, link)
			hashFile(sum, path, largestForCheckpoints)
		})

		if node.Checkpoint != "" && node.LeftOut == "" {
			keys[node.Checkpoint] = hex.EncodeToString(sum.Sum(nil))
		}
	}

	return keys
}
