"""The owner masks and unmasks values by mouse, keyboard and touch."""

from playwright.sync_api import expect

from daglens.resolver.secrets import MASK
from tests.browser.actions import (
    expect_selected,
    find_serious_violations,
    locate_setting,
    select_step,
    upload_files,
)
from tests.web.test_mask_choices import FILES, WORD


def open_phrase_setting(page):
    """Upload the sample, and return the locators of the row `PHRASE` and of its control."""
    upload_files(page, FILES)
    setting = locate_setting(page, "PHRASE")
    return setting, setting.locator(".masking-control")


def test_control_appears_on_hover_and_masks_the_value_for_viewers(page, open_page):
    setting, control = open_phrase_setting(page)
    expect(control).to_have_css("opacity", "0")
    setting.locator(".line").hover()
    expect(control).to_have_css("opacity", "1")
    control.click()
    expect(setting).to_contain_text(MASK)
    expect(page.locator("body")).not_to_contain_text(WORD)
    assert WORD not in open_page(page.url).content()


def test_keyboard_masks_and_unmasks_without_losing_the_focus(page):
    setting, control = open_phrase_setting(page)
    setting.locator(".origin a").focus()
    page.keyboard.press("Shift+Tab")
    expect(control).to_have_css("opacity", "1")
    page.keyboard.press("Enter")
    expect(control).to_have_text("Unmask")
    expect(control).to_be_focused()
    page.keyboard.press("Enter")
    expect(setting).to_contain_text(WORD)


def test_first_tap_shows_the_control_and_the_second_uses_it(open_page, server_url):
    page = open_page(server_url, {"width": 390, "height": 800}, has_touch=True, is_mobile=True)
    setting, control = open_phrase_setting(page)
    setting.locator(".value").tap()
    expect(control).to_have_css("opacity", "1")
    control.tap()
    expect(setting).to_contain_text(MASK)


def test_masking_a_word_of_the_selected_step_name_keeps_it_selected(page):
    setting, control = open_phrase_setting(page)
    select_step(page, f"check {WORD}")
    control.press("Enter")
    expect_selected(page, f"check {MASK}")
    assert WORD not in page.url
    expect(setting).to_contain_text(MASK)


def test_word_of_a_command_is_chosen_on_its_own_page(page):
    upload_files(page, FILES)
    page.locator("a.masking-control").first.press("Enter")
    button = page.get_by_role("button", name=f"Mask {WORD}")
    expect(button).to_be_visible()
    assert find_serious_violations(page) == []
    button.click()
    expect(page.locator("#rows pre")).to_have_text(f"./connect {MASK} eu")


def test_share_page_keeps_a_misspelled_value_and_lists_a_masked_one(page):
    upload_files(page, FILES)
    page.locator("#start-review summary").click()
    page.get_by_label("Your name").fill("Owner")
    page.get_by_role("button", name="Start the review").click()
    field = page.get_by_label("Another value to mask")
    field.fill("sunflowr")
    field.press("Enter")
    expect(page.locator("#alert")).to_contain_text("no such value")
    expect(field).to_have_value("sunflowr")
    field.fill(WORD)
    field.press("Enter")
    expect(page.locator("#masked")).to_contain_text("4 values are masked in revision 1.")
    assert find_serious_violations(page) == []
