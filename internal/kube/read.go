package kube

import (
	"context"
	"io"
	"net/url"

	"k8s.io/apimachinery/pkg/runtime"

	"github.com/seatrial/seatrial/internal/wait"
)

// Read returns the body of one GET, as JSON where the API has a choice. It is for
// callers that decode only a part of each object. The body ends with ctx.
func (c *Client) Read(ctx context.Context, path string, parameters url.Values) (io.ReadCloser, error) {
	request := c.get(path).SetHeader("Accept", runtime.ContentTypeJSON+", */*")
	for name := range parameters {
		request.Param(name, parameters.Get(name))
	}

	// A credential plugin knows no context.
	body, err := wait.For(ctx,
		func() (io.ReadCloser, error) { return request.Stream(ctx) },
		func(late io.ReadCloser) { late.Close() })

	return body, withoutURL(err)
}
