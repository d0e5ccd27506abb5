/* The files of this folder are the Windows side of system.h, and they all start with this. */
#ifndef TENON_WIN32_H
#define TENON_WIN32_H

/* GCC does not align the stack for AVX on Windows, so its kernels would crash. */
#ifndef __clang__
#error "On Windows, Tenon's shim needs Clang. Use zig cc"
#endif

#define WIN32_LEAN_AND_MEAN
#define _CRT_RAND_S
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <wchar.h>
#include <windows.h>

#include "../buffer.h"
#include "../system.h"

/* This sets errno from the last error of Windows. */
void win_note_error(void);
/* This returns UTF-8 in `memory`, without the mark of a long path, or NULL. */
const char *win_narrow_path(const wchar_t *path, tenon_buffer *memory);
/* This is sys_file_map with the flags of a section, or 0. */
void *win_map_file(const char *path, DWORD how, size_t *size);

#endif
