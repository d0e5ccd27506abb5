/* A double of an ncnn with Vulkan, which has the real library do the arithmetic on the CPU. As in the
   vendor's source, loading the weights compiles the shaders that the net's cache lacks, and that cache must
   outlive the net. It is linked to the real library, whose path is REAL. */
#include <dlfcn.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

/* A test defines this. The default lets the file be checked alone. */
#ifndef REAL
#define REAL ""
#endif

#define ORIGINAL(name) ((__typeof__(&name))dlsym(dlopen(REAL, RTLD_NOW), #name))

enum { USUAL_DEVICE = 1 };

/* A cache is whether it has the shaders. */
static bool *in_use;
static int uses_vulkan;

int _ZN4ncnn21get_default_gpu_indexEv(void) { return USUAL_DEVICE; }
void ncnn_net_set_vulkan_device(void *net, int index) { (void)net, (void)index; }
void ncnn_option_set_use_vulkan_compute(void *options, int on) { (void)options, uses_vulkan = on; }
int ncnn_option_get_use_vulkan_compute(void *options) { return (void)options, uses_vulkan; }
void ncnn_option_set_pipeline_cache(void *options, bool *cache) { (void)options, in_use = cache; }

bool *ncnn_pipelinecache_create(int device) { return device == USUAL_DEVICE ? calloc(1, 1) : NULL; }

void ncnn_pipelinecache_destroy(bool *cache) {
  if (cache == in_use) abort();
  free(cache);
}

int ncnn_pipelinecache_load(bool *cache, const char *path) {
  FILE *file = fopen(path, "r");
  *cache = file && fgetc(file) == 'y';
  return file && !fclose(file) && *cache ? 0 : -1;
}

int ncnn_pipelinecache_save(bool *cache, const char *path) {
  FILE *file = fopen(path, "w");
  return file && fputc(*cache ? 'y' : 'n', file) ? fclose(file) : -1;
}

int ncnn_net_load_model_datareader(void *net, void *reader) {
  if (!in_use || !*in_use) fprintf(stderr, "compiling for Vulkan\n");
  if (in_use) *in_use = true;
  return ORIGINAL(ncnn_net_load_model_datareader)(net, reader);
}

void ncnn_net_destroy(void *net) {
  in_use = NULL;
  ORIGINAL(ncnn_net_destroy)(net);
}
