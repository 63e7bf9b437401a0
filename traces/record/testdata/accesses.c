// Reads and writes that are easy to miss or to make up. The argument names the case to run.
// Tests find a line by the comment at its end.
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { N = 1 << 16 };

static int *filled(void) {
  int *a = malloc(N * sizeof *a);
  for (int i = 0; i < N; i++) a[i] = i;
  return a;
}

static void sites(int *a) {
  static int saved[N];
  for (int round = 0; round < 6; round++) {
#pragma omp target map(tofrom : a[0 : N])
    for (int i = 0; i < N; i++) a[i] /= 2;
    long sum = 0;
    if (round % 2 == 0) {
      for (int i = 0; i < N; i++) sum += a[i]; // even
    } else {
      for (int i = 0; i < N; i++) sum -= a[i]; // odd
    }
    printf("%ld\n", sum);
    for (int i = 0; i < N; i++) a[i] = i + round; // refill
  }
#pragma omp target update to(a[0 : 1])
  volatile size_t bytes = sizeof saved; // This keeps memcpy a call.
  memcpy(saved, a, bytes); // library
#pragma omp target update to(a[0 : 2])
  FILE *file = tmpfile();
  fwrite(a, sizeof *a, N, file); // call
  printf("%d\n", saved[1]);
}

// Each increment is one instruction, whose fault is reported as a write.
static void increment(int *a) {
#pragma omp target map(alloc : a[0 : N])
  for (int i = 0; i < N; i++) __atomic_fetch_add(&a[i], 1, __ATOMIC_RELAXED);
}

// The kernel writes each page before it reads it.
static void hidden(int *a) {
#pragma omp target data map(alloc : a[0 : N])
  for (int round = 0; round < 3; round++) {
#pragma omp target update to(a[0 : N])
#pragma omp target
    for (int i = 0; i < N; i += 2) {
      volatile int *pair = &a[i];
      pair[0] = 0;
      pair[0] = pair[1];
    }
  }
}

static void flag(int *a) {
  int *bad = calloc(1, sizeof *bad);
#pragma omp target data map(to : bad[0 : 1])
  {
#pragma omp target map(to : a[0 : N])
    for (int i = 0; i < N; i++)
      if (a[i] < 0) *bad = 1;
#pragma omp target update from(bad[0 : 1])
    printf("%d\n", *bad);
    *bad = 7;
  }
}

// The host writes the value that its copy has already.
static void reset(int *a) {
  static int count;
#pragma omp target data map(alloc : count)
  for (int round = 0; round < 2; round++) {
    count = 0;
#pragma omp target update to(count)
#pragma omp target map(alloc : count)
    count++;
  }
}

// Only one of two variables in a page is written.
static void neighbours(int *a) {
  static int input[4] = {1, 2, 3, 4}, output[4];
#pragma omp target map(to : input) map(tofrom : output)
  output[0] = input[0];
  printf("%d\n", output[0]);
}

static void copies(int *a) {
  int device = omp_get_default_device(), host = omp_get_initial_device();
  int *d = omp_target_alloc(N * sizeof *d, device);
  omp_target_memcpy(d, a, N * sizeof *d, 0, 0, device, host);
#pragma omp target is_device_ptr(d)
  for (int i = 0; i < N; i++) d[i] /= 2;
  omp_target_memcpy(a, d, N * sizeof *d, 0, 0, host, device);
}

// The host reads a small original after the device has changed its copy.
static void original(int *a) {
  int device = omp_get_default_device(), host = omp_get_initial_device();
  int *small = calloc(4, sizeof *small), *d = omp_target_alloc(4 * sizeof *d, device);
  omp_target_memcpy(d, small, 4 * sizeof *d, 0, 0, device, host);
#pragma omp target is_device_ptr(d)
  d[0] = 1;
  printf("%d\n", small[0]);
}

// One array is copied into the device copy of another.
static void crossed(int *a) {
  int device = omp_get_default_device(), host = omp_get_initial_device();
  int *other = filled();
#pragma omp target data map(alloc : a[0 : N])
  {
#pragma omp target data use_device_ptr(a)
    omp_target_memcpy(a, other, N * sizeof *a, 0, 0, device, host);
#pragma omp target
    for (int i = 0; i < N; i++) a[i] /= 2;
  }
  free(other);
}

// A small array is copied back after each kernel, and the host reads it only after the second.
static void results(int *a) {
  int *few = calloc(200, sizeof *few);
  for (int round = 0; round < 2; round++) {
#pragma omp target map(tofrom : few[0 : 200])
    for (int i = 0; i < 200; i++) few[i] += i;
  }
  printf("%d\n", few[1]);
}

// System calls read a name from a small object that is copied back, and so is protected after each kernel.
static void named(int *a) {
  struct { int sum; char folder[32]; } *p = calloc(1, sizeof *p);
  struct stat status;
  strcpy(p->folder, "results");
  printf("%d\n", mkdir(p->folder, 0700));
#pragma omp target map(tofrom : p[0 : 1])
  p->sum++;
  printf("%d\n", lstat(p->folder, &status));
#pragma omp target map(tofrom : p[0 : 1])
  p->sum++;
  printf("%d\n", rmdir(p->folder));
}

static void overrun(int *a) {
  static int fixed[8];
  int *too_far = fixed;
#pragma omp target map(alloc : a[N / 2 : N], too_far[0 : 10])
  a[N / 2] = too_far[0] = 1;
}

int main(int argc, char **argv) {
  static const struct { const char *name; void (*run)(int *); } cases[] = {
      {"sites", sites}, {"increment", increment}, {"hidden", hidden}, {"flag", flag}, {"reset", reset},
      {"neighbours", neighbours}, {"copies", copies}, {"original", original}, {"crossed", crossed},
      {"results", results}, {"named", named}, {"overrun", overrun},
  };
  int *a = filled();
  for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
    if (argc > 1 && strcmp(argv[1], cases[i].name) == 0) cases[i].run(a);
}
