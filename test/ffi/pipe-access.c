/* scripts/check-windows-shim.ts runs this under Wine, with the shim's path. It says whether other users may
   open the pipe that carries wake-ups. */
#ifdef _WIN32
#include <stdio.h>
#include <windows.h>
/* This needs windows.h before it. */
#include <aclapi.h>

int wmain(int count, wchar_t **words) {
  int (*open_wake)(int[2]) = (void *)GetProcAddress(LoadLibraryW(words[count - 1]), "tenon_wake_open");
  int ends[2];
  ACL *list;
  if (open_wake(ends) || GetSecurityInfo(LongToHandle(ends[1]), SE_KERNEL_OBJECT, DACL_SECURITY_INFORMATION,
                                         NULL, NULL, &list, NULL, &(PSECURITY_DESCRIPTOR){NULL}))
    return 1;
  BOOL is_open = !list;
  ACCESS_ALLOWED_ACE *entry;
  for (DWORD i = 0; list && GetAce(list, i, (void **)&entry); i++)
    is_open |=
        IsWellKnownSid(&entry->SidStart, WinWorldSid) || IsWellKnownSid(&entry->SidStart, WinAnonymousSid);
  puts(is_open ? "open to all" : "private");
  return 0;
}
#endif
