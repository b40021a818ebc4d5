// A SPANK plugin, which gives each of Slurm's tasks the variables that load the agent.
//
// Slurm fails a task whose TaskProlog is missing, as it is on a node without rocprofd and inside
// pyxis's containers, but it passes over an optional plugin. This runs in the task, as its user,
// just before the exec, and always reports success.

#define _GNU_SOURCE  // NOLINT(bugprone-reserved-identifier)
#include <limits.h>
#include <link.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define AGENT_NAME "librocprofd-agent.so"

// The plugin uses only the following of Slurm's API. It is the same in each of kReleases, so one
// build serves them all. The spank_ functions return 0 for success.
struct spank_handle;
int spank_getenv(struct spank_handle* task, const char* name, char* value, int size);
int spank_setenv(struct spank_handle* task, const char* name, const char* value, int overwrite);
int spank_unsetenv(struct spank_handle* task, const char* name);
__attribute__((weak)) long slurm_api_version(void);

static const struct {
  unsigned api, year, month;
} kReleases[] = {{35, 20, 2}, {36, 20, 11}, {37, 21, 8}, {38, 22, 5},  {39, 23, 2}, {40, 23, 11},
                 {41, 24, 5}, {42, 24, 11}, {43, 25, 5}, {44, 25, 11}, {45, 26, 5}, {46, 26, 11}};

const char plugin_name[] = "rocprofd";
const char plugin_type[] = "spank";
// Slurm loads only a plugin that names its release. For one that is not listed this stays 0, and
// Slurm logs that and goes on without the plugin.
unsigned plugin_version = 0;

// Linux allows no environment variable that is longer than this.
static char g_value[128 << 10];
static char g_agent[PATH_MAX];

// The plugin is PREFIX/lib/rocprofd/spank.so, and the agent is in PREFIX/lib.
static int FindAgent(struct dl_phdr_info* object, size_t size, void* data) {
  (void)size, (void)data;
  bool is_ours = false;
  for (int i = 0; i < object->dlpi_phnum; ++i) {
    const ElfW(Phdr)* segment = &object->dlpi_phdr[i];
    is_ours |= (ElfW(Addr))g_agent - object->dlpi_addr - segment->p_vaddr < segment->p_memsz;
  }
  char path[PATH_MAX];
  if (!is_ours || realpath(object->dlpi_name, path) == NULL) return is_ours;
  for (int i = 0; i < 2 && strrchr(path, '/') != NULL; ++i) *strrchr(path, '/') = '\0';
  const int length = snprintf(g_agent, sizeof g_agent, "%s/" AGENT_NAME, path);
  // The plugin does nothing if LD_PRELOAD cannot name the agent's path.
  if (length >= (int)sizeof g_agent || strpbrk(g_agent, " :\"\\") != NULL) g_agent[0] = '\0';
  return 1;
}

// The constructor runs on the host, before any other plugin has entered a container.
__attribute__((constructor)) static void OnLoad(void) {
  const unsigned api = slurm_api_version != NULL ? slurm_api_version() >> 16 : 0;
  for (size_t i = 0; i < sizeof kReleases / sizeof *kReleases; ++i) {
    if (kReleases[i].api == api) plugin_version = kReleases[i].year << 16 | kReleases[i].month << 8;
  }
  dl_iterate_phdr(FindAgent, NULL);
}

// Returns the variable's value in g_value, which is empty if it is unset.
static char* Get(struct spank_handle* task, const char* name) {
  g_value[0] = '\0';
  spank_getenv(task, name, g_value, sizeof g_value);
  return g_value;
}

static void Set(struct spank_handle* task, const char* name, const char* first,
                const char* separator, const char* second) {
  char* value = NULL;
  if (asprintf(&value, "%s%s%s", first, *first && *second ? separator : "", second) < 0) return;
  // Slurm refuses a value that is too long, and keeps the old one.
  *value ? spank_setenv(task, name, value, 1) : spank_unsetenv(task, name);
  free(value);
}

// A step inherits the agent from its batch script. The loader would complain where it is missing.
static void RemoveAgent(struct spank_handle* task, const char* name, const char* separator) {
  char* list = Get(task, name);
  char* start = strstr(list, g_agent);
  if (start == NULL) return;
  const char* rest = start + strlen(g_agent);
  if ((start != list && strchr(" :", start[-1]) == NULL) || strchr(" :", *rest) == NULL) return;
  start[start == list ? 0 : -1] = '\0';
  Set(task, name, list, separator, *rest ? rest + 1 : rest);
}

static bool HasOptedOut(struct spank_handle* task) {
  const char* choice = Get(task, "ROCPROFD_AGENT");
  return !strcasecmp(choice, "off") || !strcasecmp(choice, "no") || !strcasecmp(choice, "false") ||
         !strcmp(choice, "0");
}

// A container in which the mount failed, or no longer is, has an empty file in the agent's place.
static bool CanLoadAgent(void) {
  FILE* agent = fopen(g_agent, "re");
  if (agent == NULL) return false;
  const bool has_bytes = fgetc(agent) != EOF;
  fclose(agent);
  return has_bytes;
}

// The values are those of `rocprofctl env`.
int slurm_spank_task_init(struct spank_handle* task, int count, char** arguments) {
  (void)count, (void)arguments;
  if (g_agent[0] == '\0') return 0;
  if (HasOptedOut(task) || !CanLoadAgent()) {
    RemoveAgent(task, "LD_PRELOAD", ":");
    RemoveAgent(task, "HSA_TOOLS_LIB", " ");
    return 0;
  }
  if (strstr(Get(task, "LD_PRELOAD"), AGENT_NAME) == NULL) {
    Set(task, "LD_PRELOAD", g_value, ":", g_agent);
  }
  if (strstr(Get(task, "HSA_TOOLS_LIB"), AGENT_NAME) == NULL) {
    Set(task, "HSA_TOOLS_LIB", g_agent, " ", g_value);
  }
  if (strstr(Get(task, "ASAN_OPTIONS"), "verify_asan_link_order") == NULL) {
    Set(task, "ASAN_OPTIONS", g_value, ":", "verify_asan_link_order=0");
  }
  spank_setenv(task, "HSA_TOOLS_ROCPROFILER_V1_TOOLS", "1", 1);
  return 0;
}
