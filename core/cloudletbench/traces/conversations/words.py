"""Common words that GPT-2's and SmolLM2's tokenizers hold as one token, with or without a space before."""

_WORDS = """
air animal answer apple arm art baby back bag ball band bank bar base bath bear bed bell bird black block
blood blue board boat body bone book boot bottom box boy brain bread break bridge bright brother brown build
bus business call camera camp cap car card care case cat cell chain chair change check child church circle
city class clean clear clock close cloth cloud club coat coin cold color company cook cool copy corn cost
country course cover cross cup cut dark date day deal deep doctor dog door draw dream drive drop dry dust
ear earth east edge egg end engine event eye face fact fair fall family farm fast father feed field figure
file film find fine finger fire fish flag flat flight floor flow flower fly food foot force forest form
frame free fresh friend front fruit full fun future game gas gate girl glass goal gold good grade grain
grass great green ground group grow guard guide hair half hall hand happy hard hat head health heart heat
heavy help high hill history hold hole home horse host hot hour house human ice image iron job join jump key
kind king lake land language large last late law lead leaf learn left leg letter level library life lift
light line link list little live load local lock long look love low machine mail main map mark market master
match matter meal meat member memory message metal middle mile mind minute model money month moon mother
mount mouse mouth move movie music name nation nature neck need net news night north note number object
office oil old open orange order owner pack page pair paper parent park part party pass past path pattern
pay peace pen people person phone picture piece pin pipe place plain plan plane plant plate play point pool
port post pot power press price print problem product public pull push question quick quiet race radio rail
rain range rate read ready real record red region report rest rice rich ride right ring rise river road rock
roll room root rose round row rule run safe sand scale school science score screen sea search season seat
second seed sense shape share sharp sheet shell ship shirt shop shore short show side sign simple size skill
skin sky sleep slow small smart soft song sound south space speech speed spot spring square staff stage
stand star start state station step stick stock stone stop store storm story stream street string strong
student study style sun sweet system table tail talk task team tell test text thing thought time tool top
touch tower town track trade train travel tree trip trust truth tube turn type unit value video view voice
walk wall warm wash watch water wave way wear weather week weight west wheel white wide wild wind window
wine wing winter wire woman wood word work world write yard year yellow young zone
"""
WORDS = tuple(_WORDS.split())
