package localcmd

import (
	"log/slog"
	"os"
	"os/signal"
	"syscall"
)

// outliveHangUps keeps SIGHUP from ending the process, since tools that renew certificates or rotate logs send it.
func outliveHangUps(log *slog.Logger) {
	hangUps := make(chan os.Signal, 1)
	signal.Notify(hangUps, syscall.SIGHUP)
	go func() {
		for range hangUps {
			log.Info("SIGHUP changes nothing; a renewed certificate is used without it, and SIGTERM stops the node")
		}
	}()
}
