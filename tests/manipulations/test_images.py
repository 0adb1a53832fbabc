import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.ndimage import gaussian_filter
from skimage.color import hsv2rgb, rgb2hsv

from attribution_benchmark import BenchmarkError
from attribution_benchmark._base import registry

fraction = st.floats(0.05, 1)
box = {"top": st.floats(0, 0.3), "bottom": st.floats(0.7, 1), "left": st.floats(0, 0.1), "right": st.floats(0.9, 1)}
PARAMETERS = {
    "blank": {},
    "blur": {"radius": st.floats(0.1, 0.6), "sigma": st.floats(0.02, 0.2)},
    "brightness": {"radius": st.floats(0.1, 0.8), "shift": st.sampled_from([-1, -0.3, 0.3, 1])},
    "hue": {"amplitude": st.floats(0.05, 0.5), **box},
    "noise": {"probability": fraction, **box},
    "watermark": {"font": st.floats(0.1, 0.13), **box},
    "word": {"text": st.sampled_from(["IMG", "RAW"]), "font": st.floats(0.1, 0.2), "opacity": fraction, **box},
    "tint": {"colour": st.tuples(*[st.integers(0, 255)] * 3), "opacity": st.floats(0.3, 1), **box},
    "stripes": {"vertical": st.booleans(), "period": st.floats(0.1, 0.5), "amplitude": fraction, **box},
}


def make(name, **parameters):
    return registry.load("manipulation", name)(**parameters)


def images(side, count=1, seed=0):
    return torch.from_numpy(np.random.default_rng(seed).integers(0, 256, (count, 3, side, side), dtype=np.uint8))


def applied(manipulation, before):
    draws = [manipulation.draw(np.random.default_rng(at), before.shape[-1]) for at in range(len(before))]
    return manipulation.apply(before, draws)


def channels_last(batch):
    return batch[0].permute(1, 2, 0).numpy()


@pytest.mark.parametrize("name", PARAMETERS)
@given(data=st.data(), side=st.integers(48, 130), seed=st.integers(0, 999))
def test_no_pixel_changes_outside_the_region(name, data, side, seed):
    manipulation = make(name, **data.draw(st.fixed_dictionaries(PARAMETERS[name])))
    before = images(side, 3, seed)
    after = applied(manipulation, before)
    changed = (after != before).any(1)
    assert not (changed & ~manipulation.region(side)).any()
    assert changed.flatten(1).any(1).tolist() == [name != "blank"] * 3
    assert after.dtype == torch.uint8 and torch.equal(before, images(side, 3, seed))
    assert torch.equal(applied(manipulation, before[:1]), after[:1])


def test_regions_are_the_stated_pixels_whatever_the_visibility():
    for amplitude in (0.05, 0.25):
        rows = make("hue", amplitude=amplitude, top=80 / 224, bottom=130 / 224).region(224).all(1)
        assert rows.nonzero().flatten().tolist() == list(range(80, 130))
    assert make("brightness", radius=0.3, shift=-0.1).region(500).float().mean() == pytest.approx(
        np.pi * 0.09, abs=1e-3
    )


def test_blur_is_scipys_gaussian():
    blur, before = make("blur", radius=0.2, sigma=2 / 64), images(64)
    expected = gaussian_filter(before.double().numpy(), (0, 0, 2, 2), mode="mirror")
    assert np.abs(applied(blur, before).numpy() - expected)[..., blur.region(64)].max() <= 0.51


def test_hue_and_brightness_are_scikit_images_hsv():
    before = images(32)
    hsv = rgb2hsv(channels_last(before))
    wave = np.sin(2 * np.pi * (np.arange(32) + 0.5) / 32)[:, None]
    turned = np.stack([(hsv[..., 0] + 0.2 * np.sign(wave) * wave**2) % 1, hsv[..., 1], hsv[..., 2]], -1)
    assert np.abs(channels_last(applied(make("hue", amplitude=0.2), before)) - 255 * hsv2rgb(turned)).max() <= 0.51
    distance = np.hypot(*(np.mgrid[:32, :32] - 15.5)) / 16
    hsv[..., 2] = np.clip(hsv[..., 2] - 0.3 * np.cos(np.minimum(distance, 1) * np.pi / 2) ** 2, 0, 1)
    darkened = applied(make("brightness", radius=0.5, shift=-0.3), before)
    assert np.abs(channels_last(darkened) - 255 * hsv2rgb(hsv)).max() <= 0.51


def test_noise_has_its_probability_and_a_watermark_both_shades():
    grey = torch.full((20, 3, 100, 100), 128, dtype=torch.uint8)
    assert (applied(make("noise", probability=0.04), grey) != grey).any(1).float().mean() == pytest.approx(
        0.04, abs=0.003
    )
    marked = applied(make("watermark", font=0.18), grey).flatten(1)
    assert (marked.amin(1) < 20).all() and (marked.amax(1) > 235).all()


def test_lettering_that_cannot_fit_is_refused():
    with pytest.raises(BenchmarkError, match="does not fit"):
        applied(make("watermark", font=0.5), images(64))


def test_the_papers_hue_wave_starts_at_the_middle_row():
    from attribution_manipulations.hue import Hue

    red = torch.tensor([200, 0, 0], dtype=torch.uint8)[None, :, None, None].expand(1, 3, 64, 64)
    shifted = Hue(amplitude=0.1, top=22 / 64, bottom=46 / 64, from_middle=True).apply(red, [None])[0, :, :, 0]
    assert (shifted[1, 33:43] > 0).all() and (shifted[2, 22:31] > 0).all() and not shifted[1, 22:32].any()
