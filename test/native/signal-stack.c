/* ASan stops at a C++ exception if the thread's signal stack is not aligned, and Bun's is not. */
#define _GNU_SOURCE
#include <signal.h>
#include <stdint.h>
#include <sys/syscall.h>
#include <unistd.h>

int sigaltstack(const stack_t *wanted, stack_t *old) {
  stack_t aligned = wanted ? *wanted : (stack_t){0};
  size_t skipped = -(uintptr_t)aligned.ss_sp % 16;
  aligned.ss_sp = (char *)aligned.ss_sp + skipped;
  aligned.ss_size = (aligned.ss_size - skipped) & ~(size_t)15;
  return (int)syscall(SYS_sigaltstack, wanted ? &aligned : NULL, old);
}
