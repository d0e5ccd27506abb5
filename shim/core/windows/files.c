/* These are paths, files and the environment. Windows takes their text as UTF-16. */
#include "win32.h"

#include <fcntl.h>
#include <io.h>

/* A path needs the mark from this length on, which is the limit for a folder. */
#define LONG_PATH (MAX_PATH - 12)
#define MARK L"\\\\?\\"
#define SHARE_MARK L"\\\\?\\UNC\\"
#define LENGTH_OF(text) (sizeof(text) / sizeof *(text) - 1)

void win_note_error(void) {
  switch (GetLastError()) {
    case ERROR_FILE_NOT_FOUND:
    case ERROR_PATH_NOT_FOUND:
    case ERROR_INVALID_NAME: errno = ENOENT; break;
    case ERROR_ACCESS_DENIED: errno = EACCES; break;
    case ERROR_SHARING_VIOLATION: errno = EBUSY; break;
    case ERROR_NOT_ENOUGH_MEMORY:
    case ERROR_OUTOFMEMORY:
    case ERROR_NO_SYSTEM_RESOURCES:
    case ERROR_COMMITMENT_LIMIT: errno = ENOMEM; break;
    default: errno = EIO;
  }
}

const char *sys_last_error(void) { return strerror(errno); }

static wchar_t *make_room(tenon_buffer *memory, size_t length) {
  wchar_t *room = buffer_append(memory, NULL, length * sizeof *room);
  if (!room) errno = ENOMEM;
  return room;
}

const wchar_t *sys_text(const char *text, tenon_buffer *memory) {
  int length = MultiByteToWideChar(CP_UTF8, 0, text, -1, NULL, 0);
  wchar_t *wide = make_room(memory, (size_t)length + 1);
  if (wide) MultiByteToWideChar(CP_UTF8, 0, text, -1, wide, length);
  return wide;
}

/* `path` is absolute, and has room for a mark before it. */
static const wchar_t *mark_if_long(wchar_t *path) {
  bool is_marked = !wcsncmp(path, MARK, LENGTH_OF(MARK)) || !wcsncmp(path, L"\\\\.\\", LENGTH_OF(MARK));
  if (is_marked || wcslen(path) < LONG_PATH) return path;
  if (path[0] == L'\\') return wmemcpy(path + 2 - LENGTH_OF(SHARE_MARK), SHARE_MARK, LENGTH_OF(SHARE_MARK));
  return wmemcpy(path - LENGTH_OF(MARK), MARK, LENGTH_OF(MARK));
}

const wchar_t *sys_path(const char *path, tenon_buffer *memory) {
  tenon_buffer given_memory = {0};
  const wchar_t *given = sys_text(path, &given_memory);
  DWORD length = given ? GetFullPathNameW(given, 0, NULL, NULL) : 0;
  wchar_t *whole = given ? make_room(memory, LENGTH_OF(SHARE_MARK) + length + 1) : NULL;
  /* A path that Windows refuses stays empty, and so names no file. */
  if (whole) GetFullPathNameW(given, length, whole += LENGTH_OF(SHARE_MARK), NULL);
  buffer_free(&given_memory);
  return whole ? mark_if_long(whole) : NULL;
}

const char *win_narrow_path(const wchar_t *path, tenon_buffer *memory) {
  if (!wcsncmp(path, SHARE_MARK, LENGTH_OF(SHARE_MARK))) {
    buffer_append(memory, "\\\\", 2);
    path += LENGTH_OF(SHARE_MARK);
  } else if (!wcsncmp(path, MARK, LENGTH_OF(MARK))) {
    path += LENGTH_OF(MARK);
  }
  int size = WideCharToMultiByte(CP_UTF8, 0, path, -1, NULL, 0, NULL, NULL);
  char *text = buffer_append(memory, NULL, (size_t)size + 1);
  if (text) WideCharToMultiByte(CP_UTF8, 0, path, -1, text, size, NULL, NULL);
  return text ? (const char *)memory->data : NULL;
}

/* Others may still write, replace or remove the file, as they could elsewhere. This returns NULL on failure.
 */
static HANDLE open_file(const char *path, DWORD access) {
  tenon_buffer memory = {0};
  const wchar_t *wide = sys_path(path, &memory);
  if (!wide) return NULL;
  HANDLE file = CreateFileW(wide, access, FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE, NULL,
                            OPEN_EXISTING, 0, NULL);
  if (file == INVALID_HANDLE_VALUE) win_note_error();
  buffer_free(&memory);
  return file == INVALID_HANDLE_VALUE ? NULL : file;
}

int sys_file_open(const char *path) {
  HANDLE handle = open_file(path, GENERIC_READ);
  int file = handle ? _open_osfhandle((intptr_t)handle, _O_RDONLY | _O_NOINHERIT) : -1;
  if (handle && file < 0) CloseHandle(handle);
  return file;
}

ptrdiff_t sys_file_read(int file, uint8_t *data, unsigned capacity) { return _read(file, data, capacity); }
void sys_file_close(int file) { _close(file); }

void *win_map_file(const char *path, DWORD how, size_t *size) {
  static char nothing;
  HANDLE file = open_file(path, GENERIC_READ), mapping = NULL;
  if (!file) return NULL;
  LARGE_INTEGER length;
  void *pages = NULL;
  if (GetFileSizeEx(file, &length)) {
    if (!(*size = (size_t)length.QuadPart))
      pages = &nothing;
    else if ((mapping = CreateFileMappingW(file, NULL, PAGE_READONLY | how, 0, 0, NULL)))
      pages = MapViewOfFile(mapping, FILE_MAP_READ, 0, 0, how ? 0 : *size);
  }
  if (!pages) win_note_error();
  if (mapping) CloseHandle(mapping);
  CloseHandle(file);
  return pages;
}

void *sys_file_map(const char *path, size_t *size) { return win_map_file(path, 0, size); }

void sys_file_unmap(void *data, size_t size) {
  if (size) UnmapViewOfFile(data);
}

uint64_t sys_file_stamp(const char *path) {
  HANDLE file = open_file(path, FILE_READ_ATTRIBUTES);
  if (!file) return 0;
  BY_HANDLE_FILE_INFORMATION identity;
  FILE_BASIC_INFO times;
  bool is_known = GetFileInformationByHandle(file, &identity) &&
                  GetFileInformationByHandleEx(file, FileBasicInfo, &times, sizeof times);
  CloseHandle(file);
  if (!is_known) return 0;
  const uint64_t parts[] = {identity.nFileIndexHigh,
                            identity.nFileIndexLow,
                            identity.nFileSizeHigh,
                            identity.nFileSizeLow,
                            (uint64_t)times.LastWriteTime.QuadPart,
                            (uint64_t)times.ChangeTime.QuadPart};
  uint64_t stamp = 1;
  for (size_t i = 0; i < sizeof parts / sizeof *parts; i++) stamp = stamp * 0x100000001b3 + parts[i];
  return stamp;
}

/* This sets both the C runtime's copy and the process's own, which a vendor with another runtime reads. */
bool sys_set_environment(const char *name, const char *value) {
  tenon_buffer name_memory = {0}, value_memory = {0};
  const wchar_t *wide_name = sys_text(name, &name_memory), *wide_value = sys_text(value, &value_memory);
  bool set = wide_name && wide_value && _wputenv_s(wide_name, wide_value) == 0;
  buffer_free(&name_memory);
  buffer_free(&value_memory);
  return set;
}

size_t sys_read_cpu_info(uint8_t *text, size_t capacity) {
  (void)text;
  (void)capacity;
  return 0;
}

void sys_streams_divert(bool (*take)(const char *text, size_t size)) { (void)take; }
void sys_streams_restore(void) {}

void sys_write_error(const void *text, size_t size) {
  WriteFile(GetStdHandle(STD_ERROR_HANDLE), text, (DWORD)size, &(DWORD){0}, NULL);
}
