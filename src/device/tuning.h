/* The sizes and rates behind staged copies, from sweeps on an H100 with a 16-core Xeon. bench/gpu/run.py checks them.
 */
#pragma once

enum { KIB = 1 << 10, MIB = 1 << 20, PAGE_BYTES = 4 * KIB, HUGE_PAGE_BYTES = 2 * MIB };

enum {
    /* Below this a copy is not even looked at. From here on, a fresh target gets its pages in one go. */
    LEAST_EXAMINED_BYTES = 1 * MIB,
    /* The driver lets an asynchronous copy of 2 MiB return while its stream is busy, which a staged copy cannot. */
    LEAST_STAGED_BYTES = 4 * MIB,

    /* DMA into lines that are still in some core's cache runs at half speed, and in a ring of 16 MiB they are. */
    RING_BYTES = 32 * MIB,
    RINGS_PER_CONTEXT = 4,

    /* A DMA of 256 KiB reaches 35 GB/s, and one of 2 MiB 51 GB/s. */
    LEAST_CHUNK_BYTES = 256 * KIB,
    MOST_CHUNK_BYTES = 2 * MIB,
    CHUNKS_WANTED = 8,
    MOST_CHUNKS_QUEUED = 6,
    PIECE_BYTES = 256 * KIB,

    /* Seven come within 10% of the best rate, and more than eleven lose some. */
    MOST_HELPERS = 9,
    HELPERS_FOR_FULL_GAIN = 4,

    /* Nanoseconds: to make a ring and to unpin it at exit; how long an idle helper stays awake; and how long the
     * calling thread spins before it yields. */
    RING_COST = 5000000,
    HELPER_PATIENCE = 200000,
    OWNER_PATIENCE = 500000,

    /* A staged copy gains a nanosecond for every so many bytes. */
    BYTES_FOR_GAIN_IN = 16,
    BYTES_FOR_GAIN_OUT = 30,
};
