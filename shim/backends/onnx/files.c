/* Makes a session from a model's files. ONNX Runtime would map the external data that it finds by itself, and
   so depend on those files for as long as the session lives. Data that it is given in memory, it copies. */
#define _POSIX_C_SOURCE 200809L
#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "onnx.h"

/* The pages are read-only, and an empty file has none to unmap. NULL leaves the cause in errno. */
static void *map_file(const char *path, size_t *size) {
  static char nothing;
  struct stat status;
  int file = open(path, O_RDONLY | O_CLOEXEC);
  if (file < 0) return NULL;
  void *pages = MAP_FAILED;
  if (fstat(file, &status) == 0)
    pages = (*size = (size_t)status.st_size) ? mmap(NULL, *size, PROT_READ, MAP_PRIVATE, file, 0) : &nothing;
  int error = errno;
  close(file);
  errno = error;
  return pages == MAP_FAILED ? NULL : pages;
}

/* `mapped` takes the pages of a file that is on disk. */
static tenon_status add_external_data(onnx_call call, OrtSessionOptions *options, const tenon_file *file,
                                      tenon_file *mapped) {
  if (!call.runtime->api.AddExternalInitializersFromFilesInMemory)
    return file->path ? TENON_OK
                      : FAIL(TENON_UNSUPPORTED,
                             "ONNX Runtime %s reads external data only from files beside the model; giving "
                             "it any other way needs 1.18 or later",
                             call.runtime->version);
  if (file->path && !(mapped->data = map_file(file->path, &mapped->size)))
    return FAIL(errno == ENOMEM ? TENON_OUT_OF_MEMORY : TENON_INVALID_MODEL, "%s cannot be read: %s",
                file->path, strerror(errno));
  const tenon_file *held = file->path ? mapped : file;
  char *data = held->data;
  return ORT(AddExternalInitializersFromFilesInMemory, options, &file->name, &data, &held->size, 1);
}

static tenon_status create(onnx_call call, onnx_model *model, const tenon_request *request,
                           tenon_file *mapped) {
  const ort_api *api = &call.runtime->api;
  const tenon_file *file = request->files[0];
  if (file->size > INT32_MAX)
    return FAIL(TENON_LIMIT_EXCEEDED, "An ONNX model holds at most 2 GiB; save its weights as external data");
  for (size_t i = 1; i < request->file_count; i++)
    TENON_TRY(add_external_data(call, model->options, request->files[i], &mapped[i]));
  OrtStatus *status = file->path
                          ? api->CreateSession(call.runtime->env, file->path, model->options, &model->session)
                          : api->CreateSessionFromArray(call.runtime->env, file->data, file->size,
                                                        model->options, &model->session);
  return status ? onnx_fail(call, status, TENON_INVALID_MODEL) : TENON_OK;
}

tenon_status onnx_create_session(onnx_call call, onnx_model *model, const tenon_request *request) {
  tenon_file *mapped = calloc(request->file_count, sizeof *mapped);
  if (!mapped) return tenon_out_of_memory(call.runtime->core, call.report);
  tenon_status status = create(call, model, request, mapped);
  for (size_t i = 1; i < request->file_count; i++)
    if (mapped[i].data && mapped[i].size) munmap(mapped[i].data, mapped[i].size);
  free(mapped);
  return status;
}
