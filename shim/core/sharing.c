#include "sharing.h"

#include "../support.h"
#include "system.h"

typedef struct share {
  struct share *next;
  void *object;
  size_t users;
  char key[];
} share;

static sys_mutex lock = SYS_MUTEX_INIT;
static share *shares;

void *sharing_join(const tenon_request *request) {
  const char *key = tenon_option_text(request, "share");
  if (!key) return NULL;
  sys_lock(&lock);
  share *found = shares;
  while (found && strcmp(found->key, key) != 0) found = found->next;
  if (found) found->users++;
  sys_unlock(&lock);
  return found ? found->object : NULL;
}

void sharing_offer(const tenon_request *request, void *object) {
  const char *key = tenon_option_text(request, "share");
  /* Without the memory, each instance loads its own. */
  share *added = key ? malloc(sizeof *added + strlen(key) + 1) : NULL;
  if (!added) return;
  added->object = object;
  added->users = 1;
  strcpy(added->key, key);
  sys_lock(&lock);
  added->next = shares;
  shares = added;
  sys_unlock(&lock);
}

bool sharing_leave(void *object) {
  sys_lock(&lock);
  share **link = &shares;
  while (*link && (*link)->object != object) link = &(*link)->next;
  share *found = *link;
  bool is_last = !found || --found->users == 0;
  if (found && is_last) {
    *link = found->next;
    free(found);
  }
  sys_unlock(&lock);
  return is_last;
}
