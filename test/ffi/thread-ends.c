/* scripts/check-windows-shim.ts runs this under Wine, with the shim's path. Threads that have used the shim
   end while others start and hold the loader's lock, as a host's Workers do. */
#ifdef _WIN32
#include <stdio.h>
#include <stdlib.h>
#include <windows.h>

enum { STARTERS = 4, ROUNDS = 50 };

static int (*create_session)(void), (*live_sessions)(void);

static DWORD WINAPI use_shim(void *unused) {
  (void)unused;
  if (create_session() <= 0) abort();
  return 0;
}

static void *find(const wchar_t *library, const char *name) {
  return (void *)GetProcAddress(LoadLibraryW(library), name);
}

static void join(HANDLE thread) {
  WaitForSingleObject(thread, INFINITE);
  CloseHandle(thread);
}

/* It takes the two locks in the order of a library that starts with its own C runtime. */
static void act_as_new_library(void) {
  LONG(WINAPI * lock)(ULONG, ULONG *, ULONG_PTR *) = find(L"ntdll.dll", "LdrLockLoaderLock");
  LONG(WINAPI * unlock)(ULONG, ULONG_PTR) = find(L"ntdll.dll", "LdrUnlockLoaderLock");
  ULONG_PTR cookie;
  lock(0, NULL, &cookie);
  Sleep(1);
  FlsFree(FlsAlloc(NULL));
  unlock(0, cookie);
}

static DWORD WINAPI start_threads(void *unused) {
  (void)unused;
  for (int round = 0; round < ROUNDS; round++) {
    HANDLE thread = CreateThread(NULL, 0, use_shim, NULL, 0, NULL);
    act_as_new_library();
    join(thread);
  }
  return 0;
}

int wmain(int count, wchar_t **words) {
  create_session = find(words[count - 1], "tenon_session_create");
  live_sessions = find(words[count - 1], "tenon_live_sessions");
  HANDLE starters[STARTERS];
  for (int i = 0; i < STARTERS; i++) starters[i] = CreateThread(NULL, 0, start_threads, NULL, 0, NULL);
  for (int i = 0; i < STARTERS; i++) join(starters[i]);
  printf("%d sessions are left\n", live_sessions());
  return 0;
}
#endif
