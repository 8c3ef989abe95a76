"""English words and phrases by word class (see `lexicon.WordClass`). `_` joins the words of a phrase.

Add a word to an allowed class only if no sentence made of allowed words can use it to qualify a value.
The qualifier classes need not be complete, because a word that is in no class is not allowed either.
"""

ENGLISH_WORDS = {
    "neutral": """
    finish after_analyzing after_reviewing after_reading after_parsing after_examining break_this_down
    break_it_down duplicates_removed key_points
    should_conform should_follow should_validate should_meet should_fit region area a an the this that
    these those it its they their them he his she her him you your me my our us there is are was were be
    been being am has have had do does did will can of to in on at by for from with into as and also both
    each every all any which what who whose where when how then now via under within across along between
    against out please note notes well too very sure certainly absolutely of_course okay ok alright got
    great good hello hi hey dear thanks thank welcome happy glad pleasure no_problem no_worries understood
    done ready go goes enjoy cheers regards best_regards luck day nice have_a_great_day help helps helpful
    useful hope sounds thing again easy straightforward simple task yaml xml csv markdown python
    javascript js ts code block copy dict dictionary value values structure structured form shape data
    information info detail details result results output outputs response reply instance record records
    entry entries element elements entity entities item items row rows line lines content contents summary
    overview breakdown explanation analysis extraction classification representation version payload type
    types instruction instructions request requests requirement requirements spec specification question
    query input source sources reference references context action observation convert find return provide
    present give gave given share send sent paste attach contain hold place map match follow conform
    adhere comply fit meet satisfy validate valid verify_against check review read analyze analyse process
    organize organise arrange order reflect correspond relevant require specify define describe ask take
    took taken get come came according look going see seen written compile gather collect prepare
    categorize label summarize summarise translate normalize normalise standardize store save load post
    keep kept preserve retain appear locate print need want let determine work make_sure ensure directly
    carefully successfully properly correctly clearly explicitly accordingly respectively neatly clean
    cleanly easily above original same plain raw standard alphabetical alphabetically ascending descending
    chronological short brief concise quick quickly main_text together through in_total in_full as_is
    machine readable appropriate applicable accurate desired expected consistent so_that downstream gone
    over able scan search examine inspect study assess assessment evaluate evaluation finding findings
    takeaway detect recognize recognise spot note_down notice noticed collate assemble transform turn
    render wrap encode serialize serialise reformat restructure tidy extracted tidied deduplicate group
    separate nest pair link mark flag tagged rate rated judge obtain retrieve fetch received receive
    upload submit forward deliver ship sell sold buy bought pay paid issued dated sign signed call called
    live lives located works aged years_old year_old quote cite captured cover covers consist comprise
    feature accord align aligned line_up respect stick pass parseable parsable formed compliant compatible
    suitable usable legible clear explicit direct specific individual distinct unique respective various
    important essential core basic necessary pertinent available associated related corresponding provided
    single case spelling wording word words term terms snake camel pretty indented minified compact neat
    nicely perfect perfectly excellent awesome wonderful fine course gladly definitely indeed yes yep yeah
    right_away all_right got_it there_you morning afternoon evening today anytime always assist assistance
    support appreciate kind kindly wishes sincerely interesting looking_for way bottom the_top grand
    business plug drop_it insert import integrate feed consume run processing processed output_format
    purpose purposes convenience use_case needs dd standardized as_follows upon once_again while
    throughout among inside than itself themselves such here_it what_you no_additional_commentary
    no_extra_text no_commentary nothing_else just_the_json only_the_json json_only number_of_units
    no_other_text further_ado multi multiline it_look everything_look per_the per_your as_per based_on_the
    based_on_your straight starts_it become lie open best_, run_over here_you_go went_through pulled_out
    looked_over first_, next_, second_, finally first_i just_as your_example your_sample your_template
    the_example_format the_template should_work should_match should_be_ready should_parse should_help
    should_do should_cover would_be_happy that_should i_say right_, could_find could_identify
    could_extract should_be_valid should_be_good should_be_easy should_be_all should_give should_now
    you_should_be just_what just_like just_the_way just_copy or_anything all_set good_to_go ready_to
    at_a_glance in_short in_summary to_summarize sum_up for_you if_helpful as_you take_a_look have_a_look
    here_goes alrighty sure_thing you_bet my_pleasure thanks_again delighted pleased lovely fantastic
    terrific brilliant cool super sweet ah oh_sure greetings warm warmly patience waiting interest effort
    success smooth smoothly seamless immediately instantly promptly now_that once_parsed thorough closely
    faithful faithfully strict strictly precise precisely literal simply fully_valid well_formed organized
    comprehensive detailed entirely nested top_level whitespace comma quotes bracket syntax notation
    convention layout outline model definition attribute parameter argument variable function method
    consistency clarity readability accuracy compliance conformance exist occur refer pertain relate
    regard regarding concerning belong denote signify mean means stand_for serve act allow enable let_you
    suit suits tailor adapt display view show_up turn_up arrive walk break_down broke_down broken_down
    laid_out lay_out dig dug skim comb parse_out pick_out picked_out figure_out pinpoint isolate distill
    lift transcribe about log enter entered hand respond asked wanted needed like hoping expect
    expecting pointing_that_out pointing_this_out catching_that good_catch coming_right_up clarify
    clarification capitalization casing spelled typed unambiguous straightaway highlight transcription why
    """,
    "format": """
    pull
    as_given as_stated as_printed as_written
    json schema format formats string strings integer integers number numbers numeric boolean float array
    arrays object objects list lists field fields key keys property properties iso iso_# yyyy yyyy_mm_dd
    lowercase uppercase verbatim extract parse capture represent identify found named how_many exactly
    classify count sum sort
    """,
    "relation": """
    for_each per before after include derive based calculate compute use set assign choose chose chosen pick
    select multiply divide subtract combine split apply applies
    """,
    "creation": """
    create generate produce build built write wrote fill populate add put supply made make came_up_with
    """,
    "presentation": "here below following follows",
    "report": """
    mostly_about mainly_about
    say said state mention describe show shown indicate discuss talk refer express report complain praise
    explain announce confirm note_that asked_for asks_for asking wants ordered orders is_about introduce
    """,
    "noun": """
    text document passage message email_text article paragraph sentence snippet excerpt_you page section
    header footer heading letterhead signature subject body cover preface caption table column file scan
    image photo pdf transcript conversation chat call letter memo post listing posting ad description
    invoice receipt bill statement contract agreement resume cv profile card ticket booking reservation
    order purchase transaction payment shipment delivery product catalog catalogue menu recipe ingredient
    agenda meeting event schedule itinerary flight chart lab log feedback survey comment customer client
    user patient person people author sender recipient vendor supplier seller buyer company employee
    candidate applicant speaker reviewer guest attendee participant member book movie film paper news
    story topic keyword tag category sentiment tone priority status issue problem complaint support
    service job tool part hardware food fruit medication allergy diagnosis symptom skill experience
    education location town weather project application app database system pipeline api script program
    folder slot scale score rating range step crm attachment website site blog thread notice form dataset
    spreadsheet sheet slide minutes bio biography abstract headline announcement manifest label box
    package docs documentation blurb anything monday tuesday wednesday thursday friday saturday sunday
    résumé mon tue tues wed thu thurs fri
    software workflow backend frontend server endpoint parser platform codebase team colleague manager
    doctor nurse student teacher writer reader caller agent owner tenant landlord organization
    organisation brand shop restaurant hotel hospital school university place venue character role
    position department account policy claim case incident bug feature release commit research study
    journal publication dish meal drink vehicle device trip travel appointment reminder tweet social
    voicemail newsletter brochure flyer press narrative calendar invite invitation inbox chart
    questionnaire interview lecture essay report_text quotation prescription inventory warehouse merchant
    """,
    "offer": """
    let_me_know let_us_know tell_me feel_free not_hesitate if_you_need if_you_want if_you_like
    if_you_would if_you_have if_you_prefer if_you_require if_anything would_you_like do_you_need
    do_you_want want_me should_you is_there_anything anything_else happy_to glad_to just_ask just_say
    just_let_me_know shout reach_out i_can_also hope_this hope_that hope_it on_request need_anything
    more_details if_needed if_something if_there_is if_there_are if_that_works send_them send_it_over
    my_way any_questions glad_i happy_i here_if here_to_help shall_i do_not_hesitate hopefully
    """,
    "conclusion": "so therefore thus hence answer final overall in_conclusion conclusion putting",
    "derivation": "reasoning thought think step_by_step step_# let_me_work work_through rationale",
    "reason": "because since due_to given_that",
    "speaker": "i we i_would",
    "operator": "plus times minus + × * ÷ equals",
    "totality": "complete completely full fully whole entire everything all_of_them all_the",
    "negation": """
    no not none nothing never neither nor without cannot unable missing absent lack n_a forgot
    """,
    "empty": "null empty blank left leave omitted_it unknown optional",
    "contrast": """
    unclear but however although though yet still or either otherwise instead rather actually wait if
    unless except only just should would could may might must more other others another additional further
    some few several many most first last top next main such_as half biggest largest part_of longer long
    large least up_to about_# around_# over_# seem apparently new old previous earlier later change update
    correct right different really beyond besides aside ?
    """,
    "omission": """
    omit omitted omitting skip skipped exclude dropped left_out leave_out ignored removed
    """,
    "partial": """
    truncate truncation partial partially incomplete remaining remainder rest continue continuation
    continues brevity abridged abbreviated shortened condensed trimmed subset selection excerpt portion
    cut_off cut_short so_far etc and_so_on so_forth goes_on go_on keep_going carry_on ran_out run_out
    too_long too_many too_large exhaustive limit limits limited stopped the_other the_others first_# top_#
    last_# first_few a_few next_batch next_page handful highlights representative not_all not_every
    not_shown not_listed snip elided out_of_# #_of_# #_of_the #_of_them #_of_these #_of_those some_of
    several_of most_of plenty beginning gist page_#_of there_are_more many_more the_start part_# batch_#
    save_space preview a_start cut
    """,
    "example": """
    example sample placeholder dummy mock fake hypothetical hypothetically fictional fictitious
    illustrative illustration illustrate demonstration demo template something_like would_look might_look
    could_look general_shape test_data stand_in imaginary synthetic filler e_g looks_like_this
    along_these_lines for_reference_an if_you_share if_you_provide if_you_send if_you_paste please_provide
    please_share please_paste once_you
    """,
    "doubt": """
    i_think i_believe guess guesses guesswork assume assumption presume presumably suppose estimate
    approximate approximately approx roughly rough ballpark rounded infer invent fabricate made_up make_up
    made_one made_it default arbitrary arbitrarily random plausible typical probably probable likely
    possibly perhaps maybe unsure uncertain ambiguous not_sure not_certain not_confident illegible
    unreadable blurry blurred smudged not_read hard_to unverified unconfirmed tentative provisional
    unreliable inaccurate outdated stale wrong incorrect mistake mistaken error typo misread oops sorry
    apologies apologize correction scratch disregard ignore swap reversed replace double_check verify
    caveat caution warning disclaimer todo tbd fixme conflict contradict from_memory my_knowledge real
    actual not_real the_correct the_exact second_thought redacted masked anonymized ~ ≈ the_other_way
    opposite contrary on_reflection in_hindsight
    """,
    "scale": "thousand million billion trillion hundred dozen lakh crore k mn bn scaled",
    "unit": """
    cent pence percent percentage % kg g gram kilogram lb lbs pound ounce oz ton tonne mm cm km meter
    metre mile inch inches feet ft liter litre ml gallon seconds minute hour days week month ms
    milligram mg kilometer millisecond celsius fahrenheit utc units denominated
    """,
    "currency": "currency $ € £ ₩ ¥ usd eur gbp krw jpy cad aud dollar euro won yen",
}

# "may" is a hedge, so it is not read as a month.
ENGLISH_MONTHS = "january february march april - june july august september october november december"
ENGLISH_NUMBERS = """zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen
    fifteen sixteen seventeen eighteen nineteen twenty"""

# Greetings and introductions in other languages. Any other word in those languages is not allowed.
OTHER_LANGUAGE_WORDS = """
    voici voilà le la les l de des du données résultat demandé demandées extrait extraites bien sûr
    aquí está están tienes tiene el los datos resultado solicitado extraídos claro por supuesto aqui
    estão o os dados hier ist sind das die der daten ergebnis extrahierten gerne natürlich ecco il dati
    risultato вот результат данные 好的 以下是 以下 提取 结果 数据 信息 如下 的 是 格式 抽出 結果 です
    こちら が は の を した しました データ 形式
"""
