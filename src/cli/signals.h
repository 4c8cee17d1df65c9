/* Turns the signals that input and output can raise into ordinary errors. */
#ifndef PDX_CLI_SIGNALS_H
#define PDX_CLI_SIGNALS_H

void cli_handle_signals(void);

#endif
