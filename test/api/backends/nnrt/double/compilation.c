/* As in the runtime, a setter only stores what it is given, pointers included. Build does all the checking.
 */
#include "nnrt.h"

#define LAST_PERFORMANCE 4
#define LAST_PRIORITY 3
#define MOST_EXTENSIONS 16

/* A string that the caller must keep, and what it said when it was given. */
typedef struct borrowed {
  const char *text;
  char *copy;
} borrowed;

typedef struct extension {
  char name[64], value[256];
} extension;

typedef struct OH_NNCompilation {
  const model *model;
  const void *offline;
  size_t offline_size, offline_sum, device, extension_count;
  borrowed offline_path, folder;
  uint32_t version;
  unsigned performance, priority;
  bool is_float16, was_tried;
  extension extensions[MOST_EXTENSIONS];
  program *program;
} compilation;

static borrowed borrow(const char *text) { return (borrowed){text, copy_of(text, strlen(text) + 1)}; }
static bool is_kept(borrowed string) { return !string.text || strcmp(string.text, string.copy) == 0; }

/* The caller must keep an offline model's bytes for as long as the compilation. */
static size_t sum_of(const compilation *self) {
  size_t sum = 0;
  for (size_t i = 0; i < self->offline_size; i++) sum += ((const unsigned char *)self->offline)[i];
  return sum;
}

static compilation *create(compilation wanted) {
  wanted.offline_sum = sum_of(&wanted);
  return memcpy(double_create("compilation", sizeof wanted), &wanted, sizeof wanted);
}

EXPORT compilation *OH_NNCompilation_Construct(const model *source) {
  STEP(NULL);
  RULE(double_is(source, "model"), NULL);
  return create((compilation){.model = source});
}

EXPORT compilation *OH_NNCompilation_ConstructWithOfflineModelFile(const char *path) {
  STEP(NULL);
  RULE(path, NULL);
  return create((compilation){.offline_path = borrow(path)});
}

EXPORT compilation *OH_NNCompilation_ConstructWithOfflineModelBuffer(const void *bytes, size_t size) {
  STEP(NULL);
  RULE(bytes && size > 0, NULL);
  return create((compilation){.offline = bytes, .offline_size = size});
}

EXPORT compilation *OH_NNCompilation_ConstructForCache(void) {
  STEP(NULL);
  return create((compilation){0});
}

#define SETTER(self)                                                                                         \
  STEP(INVALID);                                                                                             \
  RULE(double_is(self, "compilation") && !self->was_tried, INVALID)

EXPORT status OH_NNCompilation_SetDevice(compilation *self, size_t device) {
  SETTER(self);
  self->device = device;
  return OK;
}

EXPORT status OH_NNCompilation_SetCache(compilation *self, const char *folder, uint32_t version) {
  SETTER(self);
  RULE(folder, INVALID);
  free(self->folder.copy);
  self->folder = borrow(folder);
  self->version = version;
  return OK;
}

EXPORT status OH_NNCompilation_SetPerformanceMode(compilation *self, unsigned mode) {
  SETTER(self);
  self->performance = mode;
  return OK;
}

EXPORT status OH_NNCompilation_SetPriority(compilation *self, unsigned priority) {
  SETTER(self);
  self->priority = priority;
  return OK;
}

EXPORT status OH_NNCompilation_EnableFloat16(compilation *self, bool is_enabled) {
  SETTER(self);
  self->is_float16 = is_enabled;
  return OK;
}

/* The value's bytes are shown as text, or as \xx. */
EXPORT status OH_NNCompilation_AddExtensionConfig(compilation *self, const char *name, const void *value,
                                                  size_t size) {
  SETTER(self);
  RULE(name && name[0] && value && size > 0 && self->extension_count < MOST_EXTENSIONS, INVALID);
  /* It goes into the cache's file names as it is, so a terminator would cut them short. */
  if (strcmp(name, "ModelName") == 0) RULE(!memchr(value, 0, size), INVALID);
  extension *added = &self->extensions[self->extension_count++];
  snprintf(added->name, sizeof added->name, "%s", name);
  for (size_t i = 0, used = 0; i < size && used + 4 <= sizeof added->value; i++) {
    unsigned char byte = ((const unsigned char *)value)[i];
    used += (size_t)snprintf(added->value + used, 4, byte < ' ' || byte > '~' ? "\\%02x" : "%c", byte);
  }
  return OK;
}

/* OpenHarmony's own devices cannot do this. */
EXPORT status OH_NNCompilation_ExportCacheToBuffer(compilation *self, const void *buffer, size_t capacity,
                                                   size_t *size) {
  RULE(double_is(self, "compilation") && self->was_tried && buffer && capacity > 0 && size, INVALID);
  return UNSUPPORTED;
}

/* The runtime takes the buffer for an offline model. */
EXPORT status OH_NNCompilation_ImportCacheFromBuffer(compilation *self, const void *bytes, size_t size) {
  SETTER(self);
  RULE(bytes && size > 0, INVALID);
  self->offline = bytes;
  self->offline_size = size;
  self->offline_sum = sum_of(self);
  return OK;
}

static status build_offline(const compilation *self, program *built) {
  if (self->offline) return offline_open(built, self->offline, self->offline_size) ? OK : FAILED;
  FILE *file = fopen(self->offline_path.text, "rb");
  if (!file) return BAD_FILE;
  fseek(file, 0, SEEK_END);
  size_t size = (size_t)ftell(file);
  rewind(file);
  void *bytes = malloc(size + 1);
  bool is_open = bytes && fread(bytes, 1, size, file) == size && offline_open(built, bytes, size);
  free(bytes);
  fclose(file);
  return is_open ? OK : FAILED;
}

static status compile(const model *source, graph *target) {
  if (!source) return INVALID;
  for (size_t i = 0; i < source->graph.operation_count; i++)
    if (!device_runs(source->graph.operations[i].code)) return FAILED;
  if (double_setting("lacks_dynamic", 0) && graph_is_dynamic(&source->graph)) return FAILED;
  if (!graph_is_ordered(&source->graph)) return FAILED;
  graph_copy(target, &source->graph);
  return OK;
}

static void describe_ends(program *self) {
  for (int side = 0; side < 2; side++) {
    self->counts[side] = self->graph.counts[side];
    self->ports[side] = calloc(self->counts[side], sizeof(descriptor));
    for (size_t i = 0; i < self->counts[side]; i++) {
      const operand *end = &self->graph.operands[self->graph.ends[side][i]];
      descriptor *port = &self->ports[side][i];
      *port = (descriptor){.type = end->type, .shape = end->shape};
      snprintf(port->name, sizeof port->name, "Tensor: %u", self->graph.ends[side][i]);
    }
  }
}

static status build_graph(const compilation *self, program *built) {
  cache place = {self->folder.text, "", self->version, built->device};
  for (size_t i = 0; i < self->extension_count; i++)
    if (strcmp(self->extensions[i].name, "ModelName") == 0) place.prefix = self->extensions[i].value;
  bool is_cached = place.folder && place.folder[0];
  status outcome = is_cached ? cache_read(&place, &built->graph) : INVALID;
  if (outcome != OK && outcome != FORBIDDEN) {
    outcome = compile(self->model, &built->graph);
    if (outcome == OK && is_cached) outcome = cache_write(&place, &built->graph);
  }
  if (outcome == OK) describe_ends(built);
  return outcome;
}

static void count_numbered(const char *what, unsigned number) {
  char name[32];
  snprintf(name, sizeof name, "%s %u", what, number);
  double_count(name, 1);
}

static void count_build(const compilation *self) {
  count_numbered("device", (unsigned)self->program->device);
  count_numbered("performance", self->performance);
  count_numbered("priority", self->priority);
  if (self->is_float16) double_count("float16", 1);
  for (size_t i = 0; i < self->extension_count; i++) {
    char name[80];
    snprintf(name, sizeof name, "extension %.32s=%.36s", self->extensions[i].name, self->extensions[i].value);
    double_count(name, 1);
  }
}

/* Even one that fails uses the compilation up. */
EXPORT status OH_NNCompilation_Build(compilation *self) {
  RULE(double_is(self, "compilation") && !self->was_tried, INVALID);
  self->was_tried = true;
  STEP(FAILED);
  bool is_offline = self->offline || self->offline_path.text;
  RULE(!!self->model + !!self->offline + !!self->offline_path.text <= 1, INVALID);
  RULE(!self->model || (double_is(self->model, "model") && self->model->is_finished), INVALID);
  RULE(is_kept(self->folder) && is_kept(self->offline_path), INVALID);
  RULE(device_position(self->device) >= 0, FAILED);
  RULE(self->performance <= LAST_PERFORMANCE && self->priority <= LAST_PRIORITY, INVALID);
  if (double_setting("lacks_hints", 0) && (self->is_float16 || self->performance || self->priority ||
                                           (self->folder.text && self->folder.text[0])))
    return FORBIDDEN;
  program *built = calloc(1, sizeof *built);
  *built = (program){.users = 1, .device = device_position(self->device), .is_float16 = self->is_float16};
  status outcome = is_offline ? build_offline(self, built) : build_graph(self, built);
  if (outcome != OK) {
    program_release(built);
    return outcome;
  }
  self->program = built;
  count_build(self);
  return OK;
}

program *compilation_share(compilation *self) {
  RULE(double_is(self, "compilation") && self->program, NULL);
  /* Where the system has a scheduling service, making an executor reads the folder's name again. */
  RULE(is_kept(self->folder), NULL);
  self->program->users++;
  return self->program;
}

void program_release(program *self) {
  if (!self || --self->users > 0) return;
  if (self->is_offline) network_close(&self->network);
  graph_free(&self->graph);
  free(self->ports[0]);
  free(self->ports[1]);
  free(self);
}

EXPORT void OH_NNCompilation_Destroy(compilation **self) {
  if (!self || !*self) return;
  RULE(double_is(*self, "compilation"), );
  RULE(is_kept((*self)->offline_path), );
  bool buffer_is_kept = !(*self)->offline || sum_of(*self) == (*self)->offline_sum;
  RULE(buffer_is_kept, );
  program_release((*self)->program);
  free((*self)->folder.copy);
  free((*self)->offline_path.copy);
  double_destroy(*self);
  *self = NULL;
}
