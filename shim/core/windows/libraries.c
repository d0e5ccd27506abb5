/* A library is always opened by its full path. Windows would look for a bare name in System32, where it keeps
   old copies of some vendors' libraries, and in the working folder. */
#include "win32.h"

#include <stdarg.h>

/* What a library needs is found beside it, beside the host, or in System32. */
#define SAFE_SEARCH (LOAD_LIBRARY_SEARCH_DLL_LOAD_DIR | LOAD_LIBRARY_SEARCH_DEFAULT_DIRS)
#define LONGEST_PATH 32768

static _Thread_local char problem[2048];

/* This names a library that is being opened, and those that are waiting for it. */
typedef struct chain {
  const char *path;
  const struct chain *needed_by;
} chain;

static HMODULE load(chain self);

__attribute__((format(printf, 1, 2))) static HMODULE fail(const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(problem, sizeof problem, format, arguments);
  va_end(arguments);
  return NULL;
}

static const char *name_in(const char *path) {
  const char *name = path + strlen(path);
  while (name > path && !strchr("\\/", name[-1])) name--;
  return name;
}

static bool is_file(const char *path) { return sys_file_stamp(path) != 0; }

/* This returns the path, in `memory`, if the folder has that file. */
static const char *find_in(const char *folder, size_t length, const char *name, tenon_buffer *memory) {
  buffer_clear(memory);
  buffer_append(memory, folder, length);
  if (length && !strchr("\\/", folder[length - 1])) buffer_append(memory, "\\", 1);
  bool is_whole = buffer_append(memory, name, strlen(name) + 1);
  return is_whole && is_file((const char *)memory->data) ? (const char *)memory->data : NULL;
}

static bool is_absolute(const char *path) {
  return path[0] && path[1] &&
         (path[1] == ':' ? path[2] == '\\' || path[2] == '/' : !strncmp(path, "\\\\", 2));
}

static bool is_of_windows(const char *path) {
  wchar_t folder[MAX_PATH];
  tenon_buffer memory = {0};
  UINT length = GetSystemWindowsDirectoryW(folder, MAX_PATH);
  const wchar_t *whole = sys_path(path, &memory);
  bool is_inside = !whole || (!_wcsnicmp(whole, folder, length) && whole[length] == L'\\');
  buffer_free(&memory);
  return is_inside;
}

/* This passes over the folders of Windows itself, and any that depend on the working folder. */
static const char *find_on_path(const char *name, tenon_buffer *memory) {
  tenon_buffer wide_memory = {0}, list_memory = {0};
  wchar_t *wide = buffer_append(&wide_memory, NULL, LONGEST_PATH * sizeof *wide);
  bool has_list = wide && GetEnvironmentVariableW(L"PATH", wide, LONGEST_PATH);
  const char *found = NULL;
  for (const char *at = has_list ? win_narrow_path(wide, &list_memory) : NULL; at && *at && !found;) {
    size_t length = strcspn(at, ";\"");
    if (is_absolute(at) && (found = find_in(at, length, name, memory)) && is_of_windows(found)) found = NULL;
    at += length + (at[length] != '\0');
  }
  buffer_free(&wide_memory);
  buffer_free(&list_memory);
  return found;
}

static bool is_of_visual_cpp(const char *name) {
  static const char *const starts[] = {"vcruntime1", "msvcp1", "concrt1", "vcomp1"};
  for (size_t i = 0; i < sizeof starts / sizeof *starts; i++)
    if (!_strnicmp(name, starts[i], strlen(starts[i]))) return true;
  return false;
}

#define GET_VISUAL_CPP                                                                                       \
  "Install the latest Microsoft Visual C++ Redistributable for x64: `winget install "                        \
  "Microsoft.VCRedist.2015+.x64`, "                                                                          \
  "or https://aka.ms/vc14/vc_redist.x64.exe"

static bool is_waiting(const chain *link, const char *name) {
  return link && (!_stricmp(name_in(link->path), name) || is_waiting(link->needed_by, name));
}

/* This opens one library that `owner` imports. */
static HMODULE load_import(const chain *owner, const char *name) {
  tenon_buffer memory = {0};
  const char *beside = find_in(owner->path, (size_t)(name_in(owner->path) - owner->path), name, &memory);
  HMODULE library = GetModuleHandleA(name);
  if (!library && !beside) library = LoadLibraryExA(name, NULL, LOAD_LIBRARY_SEARCH_DEFAULT_DIRS);
  const char *path = library || beside ? beside : find_on_path(name, &memory);
  if (!library && path)
    library = load((chain){path, owner});
  else if (!library && is_of_visual_cpp(name))
    fail("%s: it needs %s, of the Visual C++ runtime, which this machine lacks. " GET_VISUAL_CPP, owner->path,
         name);
  else if (!library)
    fail("%s: it needs %s, which is not beside it, in System32 or on PATH", owner->path, name);
  buffer_free(&memory);
  return library;
}

/* Windows does not say which import is missing, and the safe search leaves out PATH. So this opens the
   imports one by one. It returns false, with the problem, at the first that cannot be had. */
static bool load_imports(const chain *owner) {
  size_t size;
  char *image = win_map_file(owner->path, SEC_IMAGE_NO_EXECUTE, &size);
  if (!image || !size) return true;
  const IMAGE_OPTIONAL_HEADER *header =
      &((const IMAGE_NT_HEADERS *)(image + ((const IMAGE_DOS_HEADER *)image)->e_lfanew))->OptionalHeader;
  DWORD table = header->DataDirectory[IMAGE_DIRECTORY_ENTRY_IMPORT].VirtualAddress;
  bool has_all = true;
  for (const IMAGE_IMPORT_DESCRIPTOR *entry = (const void *)(image + table); table && entry->Name && has_all;
       entry++)
    has_all = is_waiting(owner, image + entry->Name) || load_import(owner, image + entry->Name);
  sys_file_unmap(image, size);
  return has_all;
}

static HMODULE explain(const char *path, DWORD error) {
  if (error == ERROR_BAD_EXE_FORMAT) return fail("%s: it is not a library for Windows on x64", path);
  wchar_t words[512] = L"";
  tenon_buffer memory = {0};
  DWORD length = FormatMessageW(FORMAT_MESSAGE_FROM_SYSTEM | FORMAT_MESSAGE_IGNORE_INSERTS, NULL, error, 0,
                                words, sizeof words / sizeof *words, NULL);
  while (length && wcschr(L". \r\n", words[length - 1])) words[--length] = L'\0';
  const char *text = win_narrow_path(words, &memory);
  /* A runtime that is older than the library's compiler lacks a function, or fails as the library starts. */
  bool may_be_old = error == ERROR_PROC_NOT_FOUND || error == ERROR_DLL_INIT_FAILED;
  fail("%s: %s (error %lu)%s", path, text ? text : "", error,
       may_be_old ? ". The Visual C++ runtime may be too old. " GET_VISUAL_CPP : "");
  buffer_free(&memory);
  return NULL;
}

static HMODULE load_wide(chain self, const wchar_t *path) {
  HMODULE library = LoadLibraryExW(path, NULL, SAFE_SEARCH);
  DWORD error = GetLastError();
  if (library) return library;
  if (!is_file(self.path)) return fail("%s: %s", self.path, errno == ENOENT ? "not found" : sys_last_error());
  if (error != ERROR_MOD_NOT_FOUND) return explain(self.path, error);
  if (!load_imports(&self)) return NULL;
  library = LoadLibraryExW(path, NULL, SAFE_SEARCH);
  return library ? library : explain(self.path, GetLastError());
}

static HMODULE load(chain self) {
  tenon_buffer memory = {0};
  const wchar_t *path = sys_path(self.path, &memory);
  HMODULE library = path ? load_wide(self, path) : fail("%s: Out of memory", self.path);
  buffer_free(&memory);
  return library;
}

void *sys_library_open(const char *path, const char **error) {
  tenon_buffer memory = {0};
  const char *whole = name_in(path) == path ? find_on_path(path, &memory) : path;
  /* Windows would otherwise wait for somebody to close a message box. */
  DWORD mode;
  SetThreadErrorMode(SEM_FAILCRITICALERRORS | SEM_NOOPENFILEERRORBOX, &mode);
  HMODULE library = whole ? load((chain){whole, NULL}) : fail("%s: not found", path);
  SetThreadErrorMode(mode, NULL);
  buffer_free(&memory);
  if (!library) *error = problem;
  return library;
}

/* Callers keep these paths, so there is one for each library, for good. */
typedef struct known_path {
  struct known_path *next;
  void *library;
  tenon_buffer text;
} known_path;

static known_path *find_path(void *library, known_path *next) {
  tenon_buffer memory = {0};
  wchar_t *wide = buffer_append(&memory, NULL, LONGEST_PATH * sizeof *wide);
  known_path made = {next, library, {0}}, *kept = NULL;
  if (wide && GetModuleFileNameW(library, wide, LONGEST_PATH) && win_narrow_path(wide, &made.text) &&
      (kept = malloc(sizeof made)))
    *kept = made;
  else
    buffer_free(&made.text);
  buffer_free(&memory);
  return kept;
}

const char *sys_library_path(void *library) {
  static sys_mutex lock = SYS_MUTEX_INIT;
  static known_path *paths;
  sys_lock(&lock);
  known_path *found = paths;
  while (found && found->library != library) found = found->next;
  if (!found && (found = find_path(library, paths))) paths = found;
  sys_unlock(&lock);
  return found ? (const char *)found->text.data : NULL;
}

void *sys_library_symbol(void *library, const char *name) { return (void *)GetProcAddress(library, name); }
void *sys_process_symbol(const char *name) { return sys_library_symbol(GetModuleHandleW(NULL), name); }

/* The shim's threads and callbacks outlive any host's handle to it. */
__attribute__((constructor)) static void stay_loaded(void) {
  GetModuleHandleExW(GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS | GET_MODULE_HANDLE_EX_FLAG_PIN,
                     (const wchar_t *)(void *)stay_loaded, &(HMODULE){NULL});
}
