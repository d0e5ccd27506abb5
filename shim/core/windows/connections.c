#include "win32.h"

#include <winsock2.h>
/* This order is the one that these headers need. */
#include <ws2tcpip.h>

#include <iphlpapi.h>

/* The table can grow between the call that measures it and the one that reads it. */
#define MOST_TRIES 4

/* The caller frees the table. Its library is opened only now, since few programs need it. */
static void *read_table(ULONG family) {
  __typeof__(GetExtendedTcpTable) *read = sys_library_symbol(
      LoadLibraryExW(L"iphlpapi.dll", NULL, LOAD_LIBRARY_SEARCH_SYSTEM32), "GetExtendedTcpTable");
  DWORD size = 4096;
  for (int tried = 0; read && tried < MOST_TRIES; tried++) {
    void *table = malloc(size *= 2);
    DWORD error =
        table ? read(table, &size, FALSE, family, TCP_TABLE_OWNER_PID_CONNECTIONS, 0) : ERROR_OUTOFMEMORY;
    if (!error) return table;
    free(table);
    if (error != ERROR_INSUFFICIENT_BUFFER) break;
  }
  return NULL;
}

bool sys_list_far_ports(void (*take)(uint16_t port, void *context), void *context) {
  MIB_TCPTABLE_OWNER_PID *v4 = read_table(AF_INET);
  MIB_TCP6TABLE_OWNER_PID *v6 = read_table(AF_INET6);
  bool is_whole = v4 && v6;
  for (DWORD i = 0; is_whole && i < v4->dwNumEntries; i++)
    if (v4->table[i].dwState == MIB_TCP_STATE_ESTAB)
      take(__builtin_bswap16((uint16_t)v4->table[i].dwRemotePort), context);
  for (DWORD i = 0; is_whole && i < v6->dwNumEntries; i++)
    if (v6->table[i].dwState == MIB_TCP_STATE_ESTAB)
      take(__builtin_bswap16((uint16_t)v6->table[i].dwRemotePort), context);
  free(v4);
  free(v6);
  return is_whole;
}
