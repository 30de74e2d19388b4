// Guards, grids, loops and functions.

// y = a x + y
__global__ void saxpy(int n, float a, const float* x, float* y) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i] = a * x[i] + y[i];
}

__global__ void grid_stride(float* out, const float* in, size_t n) {
  for (size_t i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += blockDim.x * gridDim.x) out[i] = 2 * in[i];
}

__global__ void grid_stride_2d(float* out, int width, int height) {
  for (int y = blockIdx.y * blockDim.y + threadIdx.y; y < height; y += blockDim.y * gridDim.y) {
    for (int x = blockIdx.x * blockDim.x + threadIdx.x; x < width; x += blockDim.x * gridDim.x)
      out[y * width + x] += x - y;
  }
}

__global__ void grid_stride_with_a_sum(float* out, int* count, const float* in, int n) {
  int positive = 0;
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += blockDim.x * gridDim.x) {
    out[i] = fmaxf(in[i], 0);
    positive += in[i] > 0;
  }
  atomicAdd(count, positive);
}

__global__ void volume(int* out, int nx, int ny, int nz) {
  const int x = blockIdx.x * blockDim.x + threadIdx.x;
  const int y = blockIdx.y * blockDim.y + threadIdx.y;
  const int z = blockIdx.z * blockDim.z + threadIdx.z;
  if (x >= nx || y >= ny || z >= nz) return;
  out[(z * ny + y) * nx + x] = x + 100 * y + 10000 * z;
}

__global__ void flattened_grid(float* out, const float* in, int n) {
  const int block = blockIdx.y * gridDim.x + blockIdx.x;
  const int i = block * blockDim.x * blockDim.y + threadIdx.y * blockDim.x + threadIdx.x;
  if (i < n) out[i] = in[i] + 1;
}

__global__ void chunks(float* out, const float* in, int n, int per_block) {
  const int end = min(n, (blockIdx.x + 1) * per_block);
  for (int i = blockIdx.x * per_block + threadIdx.x; i < end; i += blockDim.x) out[i] = in[i] * in[i];
}

__global__ void strided_output(float* y, const float* x, int n, int increment) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i * increment] = x[i];
}

__global__ void reversed(int* out, const int* in, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) out[n - 1 - i] = in[i];
}

__global__ void digits(float* out, const float* in, int rows, int columns) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < rows * columns) out[i % columns * rows + i / columns] = in[i];
}

__global__ void collatz(int* steps, const unsigned* starts, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  unsigned value = starts[i] % 1000;
  int count = 0;
  while (value > 1) {
    ++count;
    if (count == 50) break;
    if (value % 2 == 0) {
      value /= 2;
      continue;
    }
    value = 3 * value + 1;
  }
  steps[i] = count;
}

__device__ int find(const int* sorted, int length, int key) {
  for (int i = 0; i < length; ++i) {
    for (int j = 0; j < 2; ++j) {
      if (sorted[i] == key + j) return i;
    }
  }
  return -1;
}

__global__ void returns_from_loops(int* out, const int* keys, const int* table, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) out[i] = find(table, 20, keys[i]);
}

__global__ void cases(int* out, const int* in, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  int result = 0;
  switch (in[i] & 7) {
    case 0: result = 5;
    case 1:
    case 2: result += 7; break;
    default: result = -1; break;
    case 4: return;
  }
  int turns = 0;
  do result += 3;
  while (++turns < (i & 3));
  out[i] = result;
}

__global__ void hashes(unsigned* out, unsigned seed, unsigned n) {
  const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i - 1 >= n) return;
  unsigned h = i * 2654435761u + seed;
  h ^= h >> 15;
  out[i] = (h * i) % 1021 + (i - 7) / 3 + (i * seed) % 13 + (static_cast<int>(i) - 9) / 4 + (char)(i * 5);
}

__global__ void sparse_rows(float* y, const int* starts, const int* columns, const float* values, const float* x,
                            int n) {
  const int row = blockIdx.x * blockDim.x + threadIdx.x;
  if (row >= n) return;
  float sum = 0;
  for (int k = starts[row]; k < starts[row + 1]; ++k) sum += values[k] * x[columns[k]];
  y[row] = sum;
}

__global__ void moving_pointers(float* out, const float* in, int rows, int columns) {
  const int column = blockIdx.x * blockDim.x + threadIdx.x;
  if (column >= columns) return;
  out += column;
  in += column;
  float running = 0;
  int row;
  for (row = rows; row > 0; --row) {
    running += *in;
    *out = running;
    in += columns;
    out += columns;
  }
  *out = running + row;
}

__global__ void optional_bias(float* out, const float* bias, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) out[i] = bias != nullptr ? bias[i] : 0.5f;
}

__global__ void five_point(float* out, const float* in, int width, int height) {
  const int x = blockIdx.x * blockDim.x + threadIdx.x;
  const int y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x > 0 && x < width - 1 && y > 0 && y < height - 1) {
    const int i = y * width + x;
    out[i] = in[i - 1] + in[i + 1] + in[i - width] + in[i + width] - 4 * in[i];
  }
}

__global__ void row_sums(float* sums, const float* matrix, int rows, int columns) {
  const int row = blockIdx.x * blockDim.x + threadIdx.x;
  if (row >= rows) return;
  sums[row] = 0;
  for (int j = 0; j < columns; ++j) sums[row] += matrix[row * columns + j];
}

__global__ void naive_matmul(float* c, const float* a, const float* b, int m, int n, int k) {
  const int row = blockIdx.y * blockDim.y + threadIdx.y;
  const int column = blockIdx.x * blockDim.x + threadIdx.x;
  if (row < m && column < n) {
    float sum = 0;
    for (int i = 0; i < k; ++i) sum += a[row * k + i] * b[i * n + column];
    c[row * n + column] = sum;
  }
}

__global__ void batched_matmul_transposed(float* c, const float* a, const float* b, int m, int n, int k, float alpha) {
  const int row = blockIdx.y * blockDim.y + threadIdx.y;
  const int column = blockIdx.x * blockDim.x + threadIdx.x;
  if (row >= m || column >= n) return;
  float sum = 0;
  for (int i = 0; i < k; ++i) sum += alpha * a[(blockIdx.z * m + row) * k + i] * b[column * k + i];
  c[(blockIdx.z * m + row) * n + column] = fmaxf(sum, 0);
}

__global__ void vectors_with_a_tail(float* out, const float* in, int n) {
  const int i = (blockIdx.x * blockDim.x + threadIdx.x) * 2;
  if (i + 1 < n) {
    *reinterpret_cast<float2*>(out + i) = make_float2(in[i + 1], in[i]);
  } else {
    for (int j = i; j < n; ++j) out[j] = in[j];
  }
}

__global__ void run_of_each_thread(float* out, const float* in, int n, int length) {
  const int thread = blockIdx.x * blockDim.x + threadIdx.x;
  for (int i = thread * length; i < (thread + 1) * length && i < n; ++i) out[i] = 3 * in[i];
}

__global__ void matmul_by_flat_threads(int* c, const int* a, const int* b, int m, int n, int k) {
  const int row = blockIdx.x * 16 + threadIdx.x / 16;
  const int column = blockIdx.y * 16 + threadIdx.x % 16;
  if (row >= m || column >= n) return;
  for (int i = 0; i < k; ++i) c[row * n + column] += a[row * k + i] * b[i * n + column];
}

__global__ void matmul_by_flat_index(float* c, const float* a, const float* b, int m, int n, int k) {
  const int at = blockIdx.x * blockDim.x + threadIdx.x;
  if (at >= m * n) return;
  float sum = 0;
  for (int i = 0; i < k; ++i) sum += a[at / n * k + i] * b[i * n + at % n];
  c[at] = sum;
}

__global__ void constant_term_in_a_row(float* out, const float* matrix, const float* bias, int rows) {
  const int row = blockIdx.x * blockDim.x + threadIdx.x;
  if (row >= rows) return;
  float sum = 0;
  float biases = 0;
  for (int j = 0; j < 256; ++j) {
    sum += matrix[row * 256 + j];
    biases += bias[row];
  }
  out[row] = sum + biases;
}

__global__ void edges_of_a_private_array(int* out, const int* in) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  const long before = threadIdx.x - 1;
  int own[6];
  for (int k = 0; k < 6; ++k) own[k] = in[i * 6 + k] + (k > 0 ? own[k - 1] : 0);
  for (int k = 0; k < 6; ++k) {
    if (k < i % 6) own[k + 1] ^= k;
  }
  out[i] = own[5] + own[2] + (before < 256 ? 1 : 100);
}

__global__ void rows_at_given_strides(float* out, int rows, int row_stride, int length, int step) {
  const int row = blockIdx.x * blockDim.x + threadIdx.x;
  if (row >= rows) return;
  float total = 0;
  for (int i = 0; i < length; ++i) total += out[row * row_stride + i * step];
  for (int i = 0; i < length; ++i) out[row * row_stride + i * step] += total;
}
