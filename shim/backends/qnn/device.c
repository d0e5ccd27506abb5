/* Listing and choosing devices and their cores, and HTP's performance mode. */
#include <stdio.h>

#include "qnn.h"

#define MOST_CORES 64

/* NULL where the library does not say. */
static const qnn_platform_info *platform_of(const qnn_processor *api) {
  const qnn_platform_info *platform = NULL;
  bool can_say = api->provider->backend_id == QNN_HTP && api->deviceGetPlatformInfo;
  return can_say && !api->deviceGetPlatformInfo(NULL, &platform) ? platform : NULL;
}

/* The libraries load on any machine. The HTP's backend starts only on a Snapdragon that it knows, and the
   GPU's only with an OpenCL driver. Neither needs the DSP for that. */
bool qnn_is_present(const qnn_processor *api) {
  if (api->provider->backend_id == QNN_CPU) return true;
  void *log = qnn_open_log(api->logCreate, QNN_LOG_ERRORS), *backend;
  bool starts = !api->backendCreate(log, NULL, &backend);
  if (starts) api->backendFree(backend);
  if (log) api->logFree(log);
  return starts;
}

void qnn_describe_devices(const qnn_runtime *runtime, const qnn_processor *api, tenon_report *report) {
  const qnn_platform_info *platform = platform_of(api);
  if (!platform || !platform->device_count)
    tenon_add_plain_device(runtime->core, report, api->name, api->accelerator, 0);
  if (!platform) return;
  for (const qnn_device_info *device = platform->devices; device < platform->devices + platform->device_count;
       device++) {
    uint32_t ids[MOST_CORES], count = 0;
    for (; count < device->core_count && count < MOST_CORES; count++) ids[count] = device->cores[count].id;
    runtime->core->add_device(
        report, &(tenon_device){api->name, api->accelerator, device->id, device->type, count, ids},
        sizeof(tenon_device));
  }
  api->deviceFreePlatformInfo(NULL, platform);
}

typedef struct selection {
  qnn_platform_info platform;
  qnn_device_info devices[MOST_CORES];
  qnn_core_info cores[MOST_CORES];
  size_t core_count;
} selection;

static void add_core(selection *self, const qnn_platform_info *all, uint32_t device_id, uint32_t core_id) {
  for (const qnn_device_info *known = all->devices; known < all->devices + all->device_count; known++)
    for (uint32_t i = 0; known->id == device_id && i < known->core_count && self->core_count < MOST_CORES;
         i++) {
      if (known->cores[i].id != core_id) continue;
      uint32_t *count = &self->platform.device_count;
      if (!*count || self->devices[*count - 1].id != device_id)
        self->devices[(*count)++] =
            (qnn_device_info){1, device_id, known->type, 0, &self->cores[self->core_count], known->extension};
      self->cores[self->core_count++] = known->cores[i];
      self->devices[*count - 1].core_count++;
    }
}

/* Each "power" option is a qnn_power_config, as numbers. A DCVS setting starts with the client's id. */
static qnn_error set_power(qnn_model *model, const tenon_request *request, uint32_t device, uint32_t core) {
  uint32_t client;
  qnn_error error = model->power->create(device, core, &client);
  if (error) return error;
  if (!model->core->append(&model->power_clients, &client, sizeof client)) {
    model->power->destroy(client);
    return 0;
  }
  for (size_t i = 0; i < request->option_count && !error; i++) {
    if (strcmp(request->options[i].key, "power") != 0) continue;
    char *rest;
    qnn_power_config config = {(uint32_t)strtoul(request->options[i].value, &rest, 10), {0}};
    for (size_t word = 0; word < TENON_COUNT_OF(config.words); word++)
      config.words[word] = (uint32_t)strtoul(rest, &rest, 10);
    if (config.option == 1) config.words[0] = client;
    error = model->power->set(client, (const qnn_power_config *[]){&config, NULL});
  }
  return error;
}

static tenon_status apply_power(qnn_model *model, const tenon_request *request, const selection *chosen,
                                tenon_report *report) {
  if (!tenon_option_text(request, "power")) return TENON_OK;
  qnn_error error = model->api->deviceGetInfrastructure ? model->api->deviceGetInfrastructure(&model->power)
                                                        : QNN_NOT_SUPPORTED;
  if (!error && (!model->power || model->power->kind != 0)) error = QNN_NOT_SUPPORTED;
  if (!error && !chosen->core_count) error = set_power(model, request, 0, 0);
  for (const qnn_device_info *device = chosen->devices;
       device < chosen->devices + chosen->platform.device_count; device++)
    for (uint32_t i = 0; i < device->core_count && !error; i++)
      error = set_power(model, request, device->id, device->cores[i].id);
  if (model->power_clients.failed) return tenon_out_of_memory(model->core, report);
  return qnn_check(model, error, TENON_UNSUPPORTED, "the performance mode cannot be set", report);
}

/* Without FastRPC, QNN says that its own stub is missing. src/api/backends/qnn/board.ts reads these messages.
 */
static tenon_status refuse_device(const qnn_model *model, qnn_error error, tenon_report *report) {
  const char *problem = "";
  if (model->api->provider->backend_id == QNN_HTP && !model->core->open_library("libcdsprpc.so", &problem))
    return model->core->fail(report, TENON_UNSUPPORTED,
                             "the device did not start, and FastRPC does not load: %s", problem);
  return qnn_check(model, error, TENON_UNSUPPORTED, "the device did not start", report);
}

/* Each "core" option is a device's id and a core's, which the descriptor has checked against the list. */
tenon_status qnn_start_device(qnn_model *model, const tenon_request *request, tenon_report *report) {
  const qnn_processor *api = model->api;
  const qnn_platform_info *all = tenon_option_text(request, "core") ? platform_of(api) : NULL;
  selection chosen = {.platform = {.version = 1, .devices = chosen.devices}};
  for (size_t i = 0; all && i < request->option_count; i++) {
    unsigned device, core;
    if (strcmp(request->options[i].key, "core") == 0 &&
        sscanf(request->options[i].value, "%u %u", &device, &core) == 2)
      add_core(&chosen, all, device, core);
  }
  const qnn_device_config config = {1, &chosen.platform}, *configs[] = {&config, NULL};
  qnn_error error = api->deviceCreate
                        ? api->deviceCreate(model->log, chosen.core_count ? configs : NULL, &model->device)
                        : QNN_NOT_SUPPORTED;
  if (all) api->deviceFreePlatformInfo(NULL, all);
  if (error) model->device = NULL;
  /* The CPU has no notion of a device. */
  if (error && error != QNN_NOT_SUPPORTED) return refuse_device(model, error, report);
  return apply_power(model, request, &chosen, report);
}

void qnn_stop_device(qnn_model *model) {
  const uint32_t *clients = (const uint32_t *)model->power_clients.data;
  for (size_t i = 0; i < model->power_clients.size / sizeof *clients; i++) model->power->destroy(clients[i]);
  free(model->power_clients.data);
  if (model->device) model->api->deviceFree(model->device);
}
