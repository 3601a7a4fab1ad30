"""Catalogue entries, on small files in the layouts that the sets are published in."""

import numpy as np
import pytest
from scipy.io import savemat

from cloudletbench.errors import InputError
from cloudletbench_vision.data.samples import Shape
from tests.domains.sets import HALVES, cells, files, flat, idx, masks, members, parquet, video, voc, write

_RANDOM = np.random.default_rng(1)


def pictures(side):
    return _RANDOM.integers(0, 256, (2, side, side, 3), np.uint8)


def cifar(folder, name, label_bytes):
    """After its labels, a row has all red, all green and all blue, each by rows."""
    images = pictures(32)
    planes = (b"".join(image[..., colour].tobytes() for colour in range(3)) for image in images)
    write(folder / name, b"".join(bytes(own) + row for own, row in zip(label_bytes, planes, strict=True)))
    return images


def stl10(folder):
    images = pictures(96)
    write(folder / "test_X.bin", b"".join(image[..., c].tobytes("F") for image in images for c in range(3)))
    files(
        folder, {"test_y.bin": bytes([3, 10]), "unlabeled_X.bin": bytes(27648), "class_names.txt": "airplane"}
    )
    return images


def svhn(folder):
    images = pictures(32)
    folder.mkdir()
    savemat(folder / "test_32x32.mat", {"X": np.stack(images, axis=3), "y": np.array([[10], [7]], np.uint8)})
    return images


DOWNLOADS = {
    "cifar10": (lambda folder: cifar(folder, "test_batch.bin", [[1], [9]]), ["car", "truck"]),
    "cifar100": (lambda folder: cifar(folder, "test.bin", [[4, 0], [16, 50]]), ["apple", "mouse (animal)"]),
    "stl10": (stl10, ["car", "truck"]),
    "svhn": (svhn, ["0", "7"]),
}


@pytest.mark.parametrize("dataset", DOWNLOADS)
def test_a_binary_download_gives_its_pixels_and_classes(tmp_path, dataset):
    unpack, classes = DOWNLOADS[dataset]
    images = unpack(tmp_path / "unpacked")
    (member,) = members(dataset, tmp_path).values()
    assert [(member.names[s.annotation], s.split) for s in member.samples] == [(c, "test") for c in classes]
    for sample, image in zip(member.samples, images, strict=True):
        assert np.array_equal(sample.picture.pixels(Shape(*image.shape[:2])), image)
        assert sample.picture.pixels(Shape(8, 8)).shape == (8, 8, 3)

    largest = max((tmp_path / "unpacked").iterdir(), key=lambda file: file.stat().st_size)
    for length in (1000, 100, 0):
        largest.write_bytes(largest.read_bytes()[:length])
        with pytest.raises(InputError, match=f"{largest.name}: .*cut short"):
            members(dataset, tmp_path)


def test_cifars_pickles_are_not_opened(tmp_path):
    write(tmp_path / "cifar-10-batches-py/data_batch_1", b"pickle")
    with pytest.raises(InputError, match=r"Python version.*download the binary version"):
        members("cifar10", tmp_path)


def found(dataset, folder, task="classification", **fields):
    """The splits and classes of each domain."""
    return {
        name: sorted(
            (s.split or "", member.names[c]) for s in member.samples for c in s.classes if c in member.names
        )
        for name, member in members(dataset, folder, task, **fields).items()
    }


def images(folder, *names):
    return files(folder, {name: flat(0, number) for number, name in enumerate(names)})


def test_office31_has_a_folder_between_domain_and_class(tmp_path):
    images(tmp_path, *(f"{d}/images/{c}/1.jpg" for d in ("webcam", "amazon") for c in ("back_pack", "bike")))
    classes = [("", "back pack"), ("", "bicycle")]
    assert found("office31", tmp_path) == {"c/amazon": classes, "c/webcam": classes}


def test_visdas_splits_are_its_domains_and_train_is_also_a_class(tmp_path):
    images(tmp_path, *(f"{s}/{c}/1.jpg" for s in ("train", "validation") for c in ("aeroplane", "train")))
    files(
        tmp_path,
        {f"{s}/image_list.txt": "aeroplane/1.jpg 0\ntrain/1.jpg 10" for s in ("train", "validation")},
    )
    images(tmp_path, "test/trunk00/1.jpg", "test/trunk01/2.jpg")
    real = [("validation", "airplane"), ("validation", "train")]
    assert found("visda2017", tmp_path)["c/real"] == real
    assert found("visda2017", tmp_path, domains=["real"]) == {"c": real}
    assert found("visda2017", tmp_path / "validation", domains=["real"]) == {"c": [("", c) for _, c in real]}
    write(tmp_path / "test/image_list.txt", "trunk00/1.jpg 10\ntrunk01/2.jpg 3\ntrunk01/3.jpg 4")
    images(tmp_path, "test/trunk01/3.jpg")
    assert [c for _, c in found("visda2017", tmp_path, domains=["test"])["c"]] == ["car", "horse", "train"]


def test_domainnet_has_lists_of_splits_and_its_subset_a_list(tmp_path):
    images(tmp_path, *(f"{d}/{c}/1.jpg" for d in ("real", "sketch") for c in ("airplane", "ant", "zebra")))
    for domain in ("real", "sketch"):
        write(tmp_path / f"{domain}_train.txt", f"{domain}/airplane/1.jpg 1\n{domain}/ant/1.jpg 6")
        write(tmp_path / f"{domain}_test.txt", f"{domain}/zebra/1.jpg 343")
    expected = [("test", "zebra"), ("train", "airplane"), ("train", "ant")]
    assert found("domainnet", tmp_path, domains=["sketch"]) == {"c": expected}
    subset = write(tmp_path / "real_list.txt", "real/ant/1.jpg 2\nreal/zebra/1.jpg 125")
    assert found("domainnet126", subset, domains=["real"]) == {"c": [("", "ant"), ("", "zebra")]}


def test_tiny_imagenet_lists_its_validation_images(tmp_path):
    images(
        tmp_path, "train/n01443537/images/a.JPEG", "train/n12267677/images/b.JPEG", "val/images/val_0.JPEG"
    )
    images(tmp_path, "test/images/test_0.JPEG")
    write(tmp_path / "val/val_annotations.txt", "val_0.JPEG\tn01443537\t0\t32\t44\t62")
    expected = [("train", "acorn"), ("train", "goldfish"), ("validation", "goldfish")]
    assert found("tiny-imagenet", tmp_path) == {"c": expected}


def test_the_hubs_parquet_has_a_column_of_domains(tmp_path):
    columns = {"image": cells([flat(0), flat(1)]), "domain": ["Real World", "Art"], "label": [0, 1]}
    parquet(tmp_path / "train-0.parquet", columns, {"label": {"names": ["Bike", "TV"]}})
    assert found("office-home", tmp_path) == {
        "c/art": [("train", "tv")],
        "c/real_world": [("train", "bicycle")],
    }


def test_spawrious_joins_two_folders_into_each_domain(tmp_path):
    images(
        tmp_path,
        *(f"{n}/{d}/{c}/1.png" for n in "01" for d in ("dirt", "snow") for c in ("corgi", "bulldog")),
    )
    assert {name: len(own) for name, own in found("spawrious", tmp_path).items()} == {
        "c/dirt": 4,
        "c/snow": 4,
    }


def test_emnist_reads_only_its_own_variant(tmp_path):
    for variant in ("balanced", "byclass"):
        idx(tmp_path / f"emnist-{variant}-test-images-idx3-ubyte.gz", np.zeros((1, 8, 8)))
        idx(tmp_path / f"emnist-{variant}-test-labels-idx1-ubyte.gz", np.array([len(variant) + 30]))
    assert found("emnist", tmp_path) == {"c": [("test", "small b")]}
    with pytest.raises(InputError, match="no IDX file starts with emnist-digits"):
        found("emnist-digits", tmp_path)


def test_mnist_c_has_arrays_in_a_folder_for_each_corruption(tmp_path):
    for corruption in ("identity", "fog", "shear"):
        (folder := tmp_path / "mnist_c" / corruption).mkdir(parents=True)
        for split in ("train", "test"):
            np.save(folder / f"{split}_images.npy", np.zeros((1, 8, 8, 1), np.uint8))
            np.save(folder / f"{split}_labels.npy", np.array([7]))
    splits = [("test", "7"), ("train", "7")]
    assert found("mnist-c", tmp_path) == {"c/shear": splits, "c/fog": splits}


def test_gta5_has_cityscapes_ids_and_a_copy_may_have_its_training_numbers(tmp_path):
    masks(
        tmp_path / "ids", mask="labels/a.png", values=np.where(HALVES, 26, [[34], [7]] * 10).astype(np.uint8)
    )
    assert found("gta5", tmp_path / "ids", "segmentation") == {"c": [("", "car"), ("", "road")]}
    masks(tmp_path / "train", mask="labels/a.png", values=HALVES * 13)
    with pytest.raises(InputError, match="say which with numbering"):
        found("gta5", tmp_path / "train", "segmentation")
    assert found("gta5", tmp_path / "train", "segmentation", numbering="from0")["c"] == [
        ("", "car"),
        ("", "road"),
    ]


def test_cityscapes_and_acdc_have_the_same_classes(tmp_path):
    image, mask = "leftImg8bit/val/ulm/a_leftImg8bit.png", "gtFine/val/ulm/a_gtFine_labelIds.png"
    masks(tmp_path / "city", image, mask, HALVES * 19 + 7)
    for domain in ("fog", "night"):
        image, mask = f"rgb_anon/{domain}/val/G/a_rgb_anon.png", f"gt/{domain}/val/G/a_gt_labelTrainIds.png"
        masks(tmp_path / "acdc", image, mask, HALVES * 13)
        masks(
            tmp_path / "acdc",
            image.replace("val", "val_ref").replace("_rgb", "_rgb_ref"),
            mask.replace("Train", ""),
        )
    classes = [("validation", "car"), ("validation", "road")]
    assert found("cityscapes", tmp_path / "city", "segmentation") == {"c": classes}
    assert found("acdc", tmp_path / "acdc", "segmentation") == {"c/fog": classes, "c/night": classes}


def test_baidus_masks_need_to_be_told_which_colour_is_the_person(tmp_path):
    masks(tmp_path, "images/1.jpg", "profiles/1-profile.jpg", HALVES * 255)
    with pytest.raises(InputError, match=r"0 may be background \(white-person\) or person \(black-person\)"):
        members("baidu-person", tmp_path, "segmentation")
    (member,) = members("baidu-person", tmp_path, "segmentation", numbering="black-person").values()
    assert member.names == {"0": "person", "1": "background"}


def test_voc_has_boxes_and_masks_whatever_its_folder_is_called(tmp_path):
    voc(tmp_path)
    write(tmp_path / "SegmentationClass/a.png", HALVES * 14)
    assert found("voc2012", tmp_path, "detection") == {"c": [("", "cat")]}
    assert found("voc2012-masks", tmp_path, "segmentation") == {"c": [("", "background"), ("", "motorcycle")]}
    with pytest.raises(InputError, match="no usual numbers for masks"):
        found("coco", tmp_path, "segmentation")


def test_ucf101_has_its_lists_beside_its_videos(tmp_path):
    for name in ("PullUps/v_PullUps_g01_c01.avi", "Biking/v_Biking_g08_c01.avi"):
        video(tmp_path / "UCF-101" / name, frames=2)
    lists = {
        "trainlist01.txt": "Biking/v_Biking_g08_c01.avi 11",
        "testlist01.txt": "PullUps/v_PullUps_g01_c01.avi",
    }
    files(tmp_path / "ucfTrainTestlist", lists)
    assert found("ucf101", tmp_path, "action") == {"c": [("test", "pull ups"), ("train", "riding a bike")]}
