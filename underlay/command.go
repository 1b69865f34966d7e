package underlay

import "io"

// Command is a script to run on a host, in the login shell, with empty input.
// Neither the script nor its environment becomes a process's argument.
// What start-up files and sudo print before the script starts is no part of its output.
type Command struct {
	Script string
	// Env may be of any size. What does not fit in a program's environment is
	// set only in the script's own shell, and a script that needs more than that fails.
	Env map[string]string
	// Shell, if set, is the command that runs the script as a file, such as "python3".
	Shell string
	Sudo  bool
	// PTY runs the command on a terminal. It then ends with its connection.
	PTY bool
	// Stdout gets the output. Stderr gets the error output; where it is nil the
	// two are merged, in their true order, into Stdout.
	Stdout, Stderr io.Writer
	// Notify, if set, hears of dropped links and other things that were mended.
	Notify func(message string)
}
