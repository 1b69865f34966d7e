package cli

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/seatrial/seatrial/internal/plain"
	"github.com/seatrial/seatrial/reports/serve"
)

func serveCommand() *cobra.Command {
	var address, orderBy string
	var names []string

	cmd := &cobra.Command{
		Use:   "serve [DIR]",
		Short: "Show the runs in a folder in a browser",
		Long: `Serve the history of the runs at any depth of a folder (default: .seatrial/runs), each
run's report and files, and a running run as it goes. It runs until it is interrupted.

It changes nothing, and has no login. Only this machine can reach it, unless --listen says otherwise.`,
		Example: "  seatrial serve /srv/seatrial/runs --listen 127.0.0.1:9000",
		Args:    takes(0, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			dir := append(args, filepath.Join(".seatrial", "runs"))[0]

			handler, err := serve.Handler(dir, orderBy)
			if err != nil {
				return fmt.Errorf("expected a folder of runs: %w", err)
			}

			work, _ := interrupts()

			listener, err := new(net.ListenConfig).Listen(work, "tcp", address)
			if err != nil {
				return fmt.Errorf("--listen: %w", err)
			}

			isPrivate := isLoopback(listener.Addr().String())
			if isPrivate || len(names) > 0 {
				handler = onlyAs(names, handler)
			}

			if !isPrivate {
				fmt.Fprintln(cmd.ErrOrStderr(), "warning: there is no login, so whoever reaches this address can read every run")
			}

			fmt.Fprintf(cmd.OutOrStdout(), "Serving %s at http://%s/\n", plain.Text(dir), listener.Addr())

			return serveUntilDone(work, listener, handler)
		},
	}

	cmd.Flags().StringVar(&address, "listen", "127.0.0.1:8450", "the `ADDRESS:PORT` to listen on; port 0 takes any free one")
	cmd.Flags().StringVar(&orderBy, "order", "", "order the runs by the values of the label `K`, such as build, and not by their start")
	cmd.Flags().StringArrayVar(&names, "allow-host", nil, "also answer under this host `NAME`, as behind a proxy")

	return cmd
}

func serveUntilDone(ctx context.Context, listener net.Listener, handler http.Handler) error {
	server := &http.Server{Handler: handler, ReadTimeout: time.Minute, WriteTimeout: time.Hour, IdleTimeout: 2 * time.Minute}

	stop := context.AfterFunc(ctx, func() { _ = server.Close() }) // nothing that it holds can be lost
	defer stop()

	if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}

	return nil
}

// onlyAs refuses other host names. Else any web site could point its own name at this machine, and read the runs through a visitor's browser.
func onlyAs(names []string, next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		host := hostOf(r.Host)
		isNamed := slices.ContainsFunc(names, func(name string) bool { return strings.EqualFold(hostOf(name), host) })

		if !isNamed && !isLoopback(r.Host) {
			http.Error(w, fmt.Sprintf("Expected the host localhost, found %q. To answer under that name, pass --allow-host.", host), http.StatusMisdirectedRequest)
			return
		}

		next.ServeHTTP(w, r)
	})
}

func hostOf(address string) string { return (&url.URL{Host: address}).Hostname() }

func isLoopback(address string) bool {
	host := hostOf(address)
	ip, err := netip.ParseAddr(host)

	return strings.EqualFold(host, "localhost") || err == nil && ip.IsLoopback()
}
