package md

import (
	"html"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAnAddressStaysText(t *testing.T) {
	const line = "GET http://www.example.com/auth_tokens?a=1&b=2 failed"

	assert.NotRegexp(t, `://|www\.`, Text(line))
	assert.Equal(t, line, html.UnescapeString(Text(line)))
}
