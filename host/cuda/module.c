#include "cuda/module.h"

#include "cuda/context.h"
#include "cuda/emulated.h"
#include "emulator/emulator.h"

#include <stdlib.h>
#include <string.h>

/* Its kernel borrows the model's strings. */
typedef struct Instance {
    Kernel kernel;
    struct Instance *next;
} Instance;

struct Module {
    int references;
    Kernel model;
    Instance *instances;
    char name[]; /* and then the labels */
};

Status module_create(const Kernel *model, Module **module) {
    size_t name_size = strlen(model->name) + 1, labels_size = strlen(model->labels) + 1;
    Module *created = calloc(1, sizeof *created + name_size + labels_size);
    char *ptx = model->binary.ptx ? strdup(model->binary.ptx) : NULL;
    char *image = calloc(model->binary.image_size + 1, 1), *symbol = strdup(model->binary.symbol);
    if (!created || !image || !symbol || (model->binary.ptx && !ptx)) {
        free(created);
        free(ptx);
        free(image);
        free(symbol);
        return out_of_host_memory();
    }
    *created = (Module){.references = 1, .model = *model};
    created->model.name = memcpy(created->name, model->name, name_size);
    created->model.binary.image = memcpy(image, model->binary.image, model->binary.image_size);
    created->model.binary.symbol = symbol;
    created->model.labels = memcpy(created->name + name_size, model->labels, labels_size);
    created->model.binary.ptx = ptx;
    created->model.binary.log = NULL;
    *module = created;
    return STATUS_OK;
}

Status module_kernel(Module *module, Device *device, Kernel **kernel) {
    Instance *instance = module->instances;
    while (instance && instance->kernel.device != device)
        instance = instance->next;
    if (!instance) {
        instance = malloc(sizeof *instance);
        if (!instance) return out_of_host_memory();
        *instance = (Instance){module->model, module->instances};
        instance->kernel.device = device;
        module->instances = instance;
    }
    *kernel = &instance->kernel;
    return STATUS_OK;
}

void module_retain(Module *module) {
    module->references++;
}

/* Unloading waits for the device, which would spoil a graph that is being recorded or a sample that is being
 * timed. What cannot go now stays on this list until the next module ends. */
static Instance *unwanted;

static bool try_unload(const Kernel *kernel) {
    if (kernel_is_emulated(kernel)) program_destroy(kernel->module);
    if (!kernel->module || kernel_is_emulated(kernel)) return true;
    if (kernel->device->recording || gpu_of(kernel->device)->gate_closed) return false;
    /* The wait also delivers what the kernel has printed. */
    if (cuda_stream_sync(kernel->device, NULL) == STATUS_OK) driver.cuModuleUnload(kernel->module);
    return true;
}

void module_release(Module *module) {
    if (!module || --module->references > 0) return;
    Instance **link = &unwanted;
    while (*link)
        link = &(*link)->next;
    *link = module->instances;
    for (link = &unwanted; *link;) {
        Instance *instance = *link;
        if (try_unload(&instance->kernel)) {
            *link = instance->next;
            free(instance);
        } else {
            link = &instance->next;
        }
    }
    binary_release(&module->model.binary);
    free(module);
}
