"""Rows of a table of boxes that are not what they seem."""

import pytest
from support.scenes import codes, save, warnings_of

import hitmiss as hm

BOX = "10,10,50,50"
TRUTH = f"image,label,xmin,ymin,xmax,ymax\na.jpg,dog,{BOX}\n"
FOUND = f"image,label,xmin,ymin,xmax,ymax,score\na.jpg,dog,{BOX},0.1\n"


@pytest.fixture
def evaluate(tmp_path):
    return lambda truth, found: hm.detection(save(tmp_path / "t.csv", truth), save(tmp_path / "p.csv", found))


def test_a_lost_box_is_an_error(evaluate):
    with pytest.raises(hm.InputError, match=r"p\.csv, line 3"):
        evaluate(TRUTH, FOUND + "a.jpg,dog,NaN,NaN,NaN,NaN,0.9\n")
    with pytest.raises(hm.InputError, match=r"t\.csv, line 3"):
        evaluate(TRUTH + "b.jpg,dog,,,,\n", FOUND)


@pytest.mark.parametrize("label", ["", "No finding"])
def test_a_row_may_list_an_empty_image(evaluate, label):
    result = evaluate(TRUTH + f"b.jpg,{label},,,,\n", FOUND + f"b.jpg,dog,{BOX},0.9\nb.jpg,,,,,,\n")
    assert (result.map, list(result.classes), "class-without-boxes" in codes(result)) == (0.5, ["dog"], bool(label))


def test_frames_of_two_videos_are_not_one_image(evaluate):
    with pytest.raises(hm.InputError, match="more than one image"):
        evaluate(f"video,frame,label,x1,y1,x2,y2\nv1,1,dog,{BOX}\nv2,1,cat,{BOX}\n", FOUND)


def test_slices_need_one_value_for_each_image(evaluate):
    result = evaluate(f"image,label,x1,y1,x2,y2,site,occluded\na,dog,{BOX},,0\na,cat,{BOX},north,1\n", FOUND)
    assert list(hm.slices(result, "site")) == ["north"]
    with pytest.raises(hm.InputError, match="differs between the boxes"):
        hm.slices(result, "occluded")


def test_frames_of_one_file_are_not_one_image(evaluate):
    with pytest.raises(hm.InputError, match="more than one image"):
        evaluate(f"filename,frame,label,x1,y1,x2,y2\na.mp4,0,dog,{BOX}\na.mp4,1,dog,{BOX}\n", FOUND)


def test_an_image_of_another_video_or_folder_is_another_image(evaluate):
    headings = "video,frame,label,x1,y1,x2,y2"
    with pytest.raises(hm.InputError, match='another "video"'):
        evaluate(f"{headings}\na,1,dog,{BOX}\nb,2,dog,{BOX}\n", f"{headings},score\nb,1,dog,{BOX},0.1\n")
    truth = TRUTH.replace("a.jpg", "cam1/a.jpg") + f"cam2/b.jpg,dog,{BOX}\n"
    with pytest.raises(hm.InputError, match="is not in"):
        evaluate(truth, FOUND.replace("a.jpg", "cam2/a.jpg"))
    assert evaluate(truth, FOUND.replace("a.jpg", "runs/a.jpg")).map == pytest.approx(51 / 101)


def test_class_codes_that_look_like_decimals(evaluate):
    assert evaluate(TRUTH.replace("dog", "1.1") + f"b.jpg,1.10,{BOX}\n", FOUND.replace("dog", "1.10")).map == 0


def test_a_number_beside_a_name(evaluate):
    truth = f"image_id,category_id,name,x1,y1,x2,y2\n1,7,dog,{BOX}\n"
    found = f"image_id,category_id,x1,y1,x2,y2,score\n1,7,{BOX},0.1\n"
    assert evaluate(truth, found).classes["dog"].ap == 1
    with pytest.raises(hm.InputError, match="not clear which is the class"):
        evaluate(truth + f"2,7,b.jpg,{BOX}\n", found)


def test_a_boxs_width_is_not_the_images(evaluate):
    truth = "image,label,xmin,ymin,xmax,ymax,width,height\na.jpg,dog,100,100,140,140,40,40\n"
    assert "boxes-outside" not in codes(evaluate(truth, FOUND))


def test_centres_under_the_headings_of_corners(evaluate):
    for place, warned in (("0.8,0.8", True), ("0.6,0.6", False)):
        truth = "image,label,x,y,w,h\n" + "".join(f"{number},dog,{place},0.4,0.4\n" for number in range(9))
        result = evaluate(truth, "image,label,cx,cy,w,h,score\n0,dog,0.8,0.8,0.4,0.4,0.1\n")
        assert ("box-format" in warnings_of(result)) == warned


def test_a_second_column_of_numbers_holds_no_names(evaluate):
    headings = "image,label,category_id,x1,y1,x2,y2"
    truth = f"{headings}\na,5,1,{BOX}\nb,6,2,{BOX}\n"
    assert evaluate(truth, f"{headings},score\na,5,0,{BOX},0.1\nb,6,1,{BOX},0.1\n").map == 1
    assert evaluate(f"{headings}\na,dog,,{BOX}\n", FOUND).map == 1
