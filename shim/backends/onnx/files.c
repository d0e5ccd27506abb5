/* Makes a session from a model's files. ONNX Runtime would map the external data that it finds by itself, and
   so depend on those files for as long as the session lives. Data that it is given in memory, it copies. */
#include <errno.h>

#include "onnx.h"

/* `mapped` takes the pages of a file that is on disk. */
static tenon_status add_external_data(onnx_call call, OrtSessionOptions *options, const tenon_file *file,
                                      tenon_file *mapped) {
  if (!call.runtime->api.AddExternalInitializersFromFilesInMemory)
    return file->path ? TENON_OK
                      : FAIL(TENON_UNSUPPORTED,
                             "ONNX Runtime %s reads external data only from files beside the model; giving "
                             "it any other way needs 1.18 or later",
                             call.runtime->version);
  if (file->path && !(mapped->data = call.runtime->core->map_file(file->path, &mapped->size)))
    return FAIL(errno == ENOMEM ? TENON_OUT_OF_MEMORY : TENON_INVALID_MODEL, "%s cannot be read: %s",
                file->path, strerror(errno));
  const tenon_file *held = file->path ? mapped : file;
  char *data = held->data;
  tenon_buffer memory = {0};
  const tenon_system_char *name = call.runtime->core->system_text(file->name, &memory);
  tenon_status status =
      name ? ORT(AddExternalInitializersFromFilesInMemory, options, &name, &data, &held->size, 1)
           : tenon_out_of_memory(call.runtime->core, call.report);
  free(memory.data);
  return status;
}

static tenon_status create(onnx_call call, onnx_model *model, const tenon_request *request,
                           tenon_file *mapped) {
  const ort_api *api = &call.runtime->api;
  const tenon_file *file = request->files[0];
  if (file->size > INT32_MAX)
    return FAIL(TENON_LIMIT_EXCEEDED, "An ONNX model holds at most 2 GiB; save its weights as external data");
  for (size_t i = 1; i < request->file_count; i++)
    TENON_TRY(add_external_data(call, model->options, request->files[i], &mapped[i]));
  tenon_buffer memory = {0};
  const tenon_system_char *path = file->path ? call.runtime->core->system_path(file->path, &memory) : NULL;
  if (file->path && !path) return tenon_out_of_memory(call.runtime->core, call.report);
  OrtStatus *status = path ? api->CreateSession(call.runtime->env, path, model->options, &model->session)
                           : api->CreateSessionFromArray(call.runtime->env, file->data, file->size,
                                                         model->options, &model->session);
  free(memory.data);
  return status ? onnx_fail(call, status, TENON_INVALID_MODEL) : TENON_OK;
}

tenon_status onnx_create_session(onnx_call call, onnx_model *model, const tenon_request *request) {
  tenon_file *mapped = calloc(request->file_count, sizeof *mapped);
  if (!mapped) return tenon_out_of_memory(call.runtime->core, call.report);
  tenon_status status = create(call, model, request, mapped);
  for (size_t i = 1; i < request->file_count; i++)
    if (mapped[i].data) call.runtime->core->unmap_file(mapped[i].data, mapped[i].size);
  free(mapped);
  return status;
}
