package pattern

// Optional is the text of a key that may be left out, and that a template may also leave empty by mistake.
// A config's default for it is [NotGiven].
type Optional string

// NotGiven is no text that a file can hold, since the decoder refuses NUL.
const NotGiven Optional = "\x00"

// String returns the text, or "" if none is given.
func (o Optional) String() string {
	if o == NotGiven {
		return ""
	}

	return string(o)
}

// MarshalText keeps the keys of stored checkpoints, in which a key that is left out is "".
func (o Optional) MarshalText() ([]byte, error) { return []byte(o.String()), nil }
