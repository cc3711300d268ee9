// A UEFI program that prints its name, and then waits, reboots or powers off.
// The compiler's command line defines NAME, and RESET as an EFI_RESET_TYPE unless it is to wait.

#define EFIAPI __attribute__((ms_abi))

// Of each UEFI table, only the fields that are used have names.
struct text_output {
  void *reset;
  long(EFIAPI *output_string)(struct text_output *, const unsigned short *);
};

struct runtime_services {
  void *skipped[13];
  void(EFIAPI *reset_system)(int type, long status, long size, void *data);
};

struct system_table {
  void *skipped[8];
  struct text_output *console;
  void *standard_error[2];
  struct runtime_services *runtime;
};

EFIAPI void start(void *image, struct system_table *system) {
  system->console->output_string(system->console, u"lab payload: " NAME "\r\n");
#ifdef RESET
  system->runtime->reset_system(RESET, 0, 0, 0);
#endif
  // With interrupts off, the firmware's watchdog cannot reboot it.
  for (;;) __asm__ volatile("cli; hlt");
}
