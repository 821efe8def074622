/* Lets one case at a time use the device, so that a crash, a hang or a device fault can be blamed
 * on that case. */
#ifndef SWEEP_WATCHDOG_H
#define SWEEP_WATCHDOG_H

/* Until watchdog_leave, a fatal signal or `seconds` passing prints `description` and ends the
 * process. Other threads wait here. */
void watchdog_enter(const char *description, unsigned seconds);
void watchdog_leave(void);

#endif
