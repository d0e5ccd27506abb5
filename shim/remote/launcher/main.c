/* The program of a service, and of its workers. All of its work is in the shim, which is its first argument
 * (shim/remote/start.c). */
#include <dlfcn.h>
#include <stdio.h>

int main(int count, char **arguments) {
  if (count < 2) {
    fputs("Tenon starts this program by itself; for a shared service, run `tenon service`\n", stderr);
    return 2;
  }
#ifdef __GLIBC__
  /* Some vendors' libraries use it without naming it, since every host has it. */
  dlopen("libm.so.6", RTLD_NOW | RTLD_GLOBAL);
#endif
  void *shim = dlopen(arguments[1], RTLD_NOW | RTLD_LOCAL);
  int (*serve)(int, char **) = shim ? (int (*)(int, char **))dlsym(shim, "tenon_service_main") : NULL;
  if (serve) return serve(count, arguments);
  fprintf(stderr, "tenon: %s\n", dlerror());
  return 127;
}
