/* Several devices. The expected results are the Runtime API manual's, since the recordings come from a single GPU. */
#include "unit.h"

#include <cuda_runtime_api.h>
#include <pthread.h>
#include <stdlib.h>

#define OK(call) assert_int_equal(call, cudaSuccess)

static int *allocate_on(int device, int value) {
    int *cell = NULL;
    OK(cudaSetDevice(device));
    OK(cudaMalloc((void **)&cell, sizeof value));
    OK(cudaMemcpy(cell, &value, sizeof value, cudaMemcpyHostToDevice));
    return cell;
}

static int value_of(const int *cell) {
    int value = 0;
    OK(cudaMemcpy(&value, cell, sizeof value, cudaMemcpyDeviceToHost));
    return value;
}

static int owner_of(const void *pointer) {
    struct cudaPointerAttributes attributes;
    OK(cudaPointerGetAttributes(&attributes, pointer));
    return attributes.device;
}

static void *allocate_by_default(void *cell) { return cudaMalloc(cell, 4) ? NULL : cell; }

static void *allocate_on_a_listed_device(void *cell) {
    return cudaSetValidDevices((int[]){2, 0}, 2) ? NULL : allocate_by_default(cell);
}

static int owner_in_new_thread(void *(*allocate)(void *)) {
    pthread_t thread;
    void *cell = NULL;
    assert_int_equal(pthread_create(&thread, NULL, allocate, &cell), 0);
    pthread_join(thread, NULL);
    return owner_of(cell);
}

static void each_thread_has_its_own_device(void **state) {
    (void)state;
    int device = -1;
    assert_int_equal(owner_of(allocate_on(1, 0)), 1);
    assert_int_equal(owner_in_new_thread(allocate_by_default), 0);
    assert_int_equal(owner_in_new_thread(allocate_on_a_listed_device), 2);
    assert_int_equal(cudaSetDevice(3), cudaErrorInvalidDevice);
    OK(cudaGetDevice(&device));
    assert_int_equal(device, 1);
}

static void copies_and_access_between_peers(void **state) {
    (void)state;
    int *first = allocate_on(0, 5), *second = allocate_on(1, 0), *third = allocate_on(2, 0), can = 0;
    OK(cudaMemcpyPeer(second, 1, first, 0, sizeof(int)));
    OK(cudaMemcpy3DPeer(&(struct cudaMemcpy3DPeerParms){
        .srcPtr = {second, 4, 4, 1}, .srcDevice = 1, .dstPtr = {third, 4, 4, 1}, .dstDevice = 2, .extent = {4, 1, 1}}));
    assert_int_equal(value_of(third), 5);
    assert_int_equal(cudaMemcpyPeer(second, 7, first, 0, sizeof(int)), cudaErrorInvalidDevice);
    OK(cudaDeviceCanAccessPeer(&can, 2, 0));
    assert_true(can);
    assert_int_equal(cudaDeviceDisablePeerAccess(0), cudaErrorPeerAccessNotEnabled);
    OK(cudaDeviceEnablePeerAccess(0, 0));
    assert_int_equal(cudaDeviceEnablePeerAccess(0, 0), cudaErrorPeerAccessAlreadyEnabled);
    OK(cudaDeviceDisablePeerAccess(0));
}

static void a_reset_spares_the_other_devices(void **state) {
    (void)state;
    int *kept = allocate_on(0, 8), *lost = allocate_on(1, 9), *fresh = NULL;
    OK(cudaDeviceReset());
    assert_int_equal(owner_of(lost), cudaInvalidDeviceId);
    OK(cudaMalloc((void **)&fresh, sizeof(int)));
    assert_int_equal(owner_of(fresh), 1);
    assert_int_equal(value_of(kept), 8);
}

static void pools_are_found_by_location_too(void **state) {
    (void)state;
    struct cudaMemLocation location = {cudaMemLocationTypeDevice, 1};
    cudaMemPool_t standard = NULL, found = NULL, made = NULL;
    OK(cudaDeviceGetDefaultMemPool(&standard, 1));
    OK(cudaMemPoolCreate(&made, &(struct cudaMemPoolProps){cudaMemAllocationTypePinned, .location = location}));
    OK(cudaMemSetMemPool(&location, cudaMemAllocationTypePinned, made));
    OK(cudaMemGetMemPool(&found, &location, cudaMemAllocationTypePinned));
    assert_ptr_equal(found, made);
    OK(cudaMemGetDefaultMemPool(&found, &location, cudaMemAllocationTypePinned));
    assert_ptr_equal(found, standard);
}

int main(void) {
    setenv("LOCKSTEP_ON", "cpu", 1);
    setenv("LOCKSTEP_DEVICES", "3", 1);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_thread_has_its_own_device),
        cmocka_unit_test(copies_and_access_between_peers),
        cmocka_unit_test(a_reset_spares_the_other_devices),
        cmocka_unit_test(pools_are_found_by_location_too),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
