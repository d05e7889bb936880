import numpy as np
from tinygrad import Device, Tensor

assert Device.DEFAULT == "CUDA", Device.DEFAULT
a, b = np.random.default_rng(1).integers(-5, 5, (2, 48, 48)).astype(np.float32)
np.testing.assert_array_equal((Tensor(a) @ Tensor(b)).relu().sum(axis=1).numpy(), np.maximum(a @ b, 0).sum(axis=1))

weights = Tensor(a)
(gradient,) = (weights * weights).sum().gradient(weights)
np.testing.assert_array_equal(gradient.numpy(), 2 * a)
