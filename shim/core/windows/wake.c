/* A wake-up is a byte in a named pipe, which is the one thing that every host's event loop can watch. */
#include "win32.h"

#define PIPE_BYTES 4096
#define MOST_NAMES 8

typedef struct pipe_access {
  SECURITY_DESCRIPTOR descriptor;
  TOKEN_DEFAULT_DACL own;
  uint8_t room_for_list[2048];
} pipe_access;

/* Windows would let every user read a pipe. This admits those whom the process's other objects do. */
static bool limit_access(pipe_access *access) {
  return GetTokenInformation(GetCurrentProcessToken(), TokenDefaultDacl, &access->own,
                             sizeof access->own + sizeof access->room_for_list, &(DWORD){0}) &&
         InitializeSecurityDescriptor(&access->descriptor, SECURITY_DESCRIPTOR_REVISION) &&
         SetSecurityDescriptorDacl(&access->descriptor, TRUE, access->own.DefaultDacl, FALSE);
}

bool sys_wake_open(sys_wake *wake) {
  pipe_access access;
  SECURITY_ATTRIBUTES security = {sizeof security, limit_access(&access) ? &access.descriptor : NULL, FALSE};
  for (int tried = 0; tried < MOST_NAMES; tried++) {
    unsigned number;
    wchar_t name[32];
    if (rand_s(&number)) return false;
    swprintf(name, sizeof name / sizeof *name, L"\\\\.\\pipe\\tenon-%u", number &= INT32_MAX);
    HANDLE pipe = CreateNamedPipeW(name, PIPE_ACCESS_DUPLEX | FILE_FLAG_FIRST_PIPE_INSTANCE,
                                   PIPE_NOWAIT | PIPE_REJECT_REMOTE_CLIENTS, 1, PIPE_BYTES, 0, 0, &security);
    if (pipe == INVALID_HANDLE_VALUE) continue;
    /* Only the low 32 bits of a handle count. */
    *wake = (sys_wake){.reader = (int)number, .writer = HandleToLong(pipe)};
    return true;
  }
  win_note_error();
  return false;
}

/* A full pipe already holds a wake-up, and a closed one needs none. */
void sys_wake_send(int writer) { WriteFile(LongToHandle(writer), "", 1, &(DWORD){0}, NULL); }

void sys_wake_close(const sys_wake *wake) { CloseHandle(LongToHandle(wake->writer)); }
